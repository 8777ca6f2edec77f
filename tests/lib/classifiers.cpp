// Tests of the classifiers, and of the scaling, cross-validation and metrics that training uses.
#include <set>

#include "lib/analysis.hpp"
#include "ml/libsvm.hpp"
#include "ml/platt_scaling.hpp"
#include "ml/standard_scaler.hpp"
#include "ml/validation.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

/// Unit Gaussians whose means are 2 apart, in files of ten examples.
TrainingSet make_gaussian_clusters(std::size_t class_count, std::size_t files_per_class,
                                   unsigned seed) {
  std::mt19937 rng(seed);
  std::normal_distribution<float> normal;
  TrainingSet training_set({3, class_count});
  for (std::size_t i = 0; i < class_count * files_per_class * 10; ++i) {
    const std::size_t label_index = i / 10 / files_per_class;
    training_set.add_example(
        std::array{normal(rng) + 2.0F * static_cast<float>(label_index), normal(rng), normal(rng)},
        {label_index, i / 10});
  }
  return training_set;
}

std::unique_ptr<Classifier> fit_classifier(const Settings& requested_settings,
                                           const TrainingSet& training_set) {
  const Settings settings = get_classifier_registry().resolve_settings(requested_settings);
  const auto& factory = get_classifier_registry().find_method(settings).factory;
  return factory.load(settings, training_set.get_dimensions(),
                      Weights(factory.fit(settings, training_set, 7)));
}

constexpr std::array classifier_names{"svm",    "c45",       "softmax", "mlp", "distance",
                                      "linear", "quadratic", "gmm",     "knn"};

}  // namespace

TEST_EACH(svm_probabilities_match_libsvm_for_two_to_four_classes, 3) {
  const std::size_t class_count = 2 + case_index;
  const TrainingSet training_set = make_gaussian_clusters(class_count, 6, 1);
  const auto classifier = fit_classifier({{"c", 2.0}, {"gamma", 0.3}}, training_set);

  std::vector<std::array<svm_node, 4>> nodes(training_set.get_example_count());
  std::vector<svm_node*> rows;
  std::vector<double> labels;
  for (std::size_t i = 0; i < training_set.get_example_count(); ++i) {
    const FloatSpan x = training_set.vectors[i];
    nodes[i] = {{{1, x[0]}, {2, x[1]}, {3, x[2]}, {-1, 0}}};
    rows.push_back(nodes[i].data());
    labels.push_back(static_cast<double>(training_set.origins[i].label));
  }
  const svm_problem problem{static_cast<int>(rows.size()), labels.data(), rows.data()};
  const svm_parameter parameter{C_SVC, RBF,     0,       0.3, 0, 10, 1e-3, 2,
                                0,     nullptr, nullptr, 0,   0, 1,  1};
  svm_model* reference_model = svm_train(&problem, &parameter);
  // libsvm calibrates differently, so it gets our sigmoids.
  const Settings settings =
      get_classifier_registry().resolve_settings({{"c", 2.0}, {"gamma", 0.3}});
  const Tensor pairs = get_classifier_registry()
                           .find_method(settings)
                           .factory.fit(settings, training_set, 7)
                           .at("pairs");
  for (std::size_t i = 0; i < pairs.shape[0]; ++i) {
    reference_model->probA[i] = pairs.values[3 * i + 1];
    reference_model->probB[i] = pairs.values[3 * i + 2];
  }
  for (std::size_t i = 0; i < training_set.get_example_count(); ++i) {
    std::vector<double> expected(class_count);
    svm_predict_probability(reference_model, rows[i], expected.data());
    AlignedFloatVector actual(class_count);
    classifier->predict(training_set.vectors[i], actual);
    // libsvm stops its iteration near 0.005 / classes.
    for (std::size_t c = 0; c < class_count; ++c) CHECK_NEAR(actual[c], expected[c], 0.005);
  }
  svm_free_and_destroy_model(&reference_model);
}

// For unit Gaussians whose means are 1.5 and -0.5, the log likelihood ratio is 2 x - 1.
TEST(platt_sigmoid_is_likelihood_ratio_for_unequal_class_sizes) {
  std::mt19937 rng(1);
  std::normal_distribution<double> normal;
  std::array<std::vector<double>, 2> margins;
  for (int i = 0; i < 17000; ++i)
    margins[i < 1000 ? 0 : 1].push_back(normal(rng) + (i < 1000 ? 1.5 : -0.5));
  const PlattSigmoid sigmoid = fit_platt_sigmoid(margins, 1000);
  CHECK_NEAR(sigmoid.slope, -2, 0.15);
  CHECK_NEAR(sigmoid.offset, 1, 0.15);
  CHECK(fit_platt_sigmoid({margins[1], margins[0]}, 1000).slope < 0);
}

// With equal class weights, the best recall of each class is Phi(1) = 0.841.
TEST(svm_recall_is_balanced_and_matches_cross_validation_for_classes_at_16_to_1) {
  const TrainingSet clusters = make_gaussian_clusters(2, 80, 3);
  TrainingSet training_set(clusters.get_dimensions());
  for (std::size_t i = 0; i < 850; ++i)
    training_set.add_example(clusters.vectors[i], clusters.origins[i]);
  const Settings settings = search_hyperparameters({}, training_set);
  const auto classifier = fit_classifier(settings, training_set);
  const TrainingSet test_set = make_gaussian_clusters(2, 100, 4);
  ConfusionMatrix confusion(2);
  AlignedFloatVector scores(2);
  for (std::size_t i = 0; i < test_set.get_example_count(); ++i) {
    classifier->predict(test_set.vectors[i], scores);
    confusion.add_prediction(test_set.origins[i].label, argmax(scores));
  }
  const ConfusionMatrix estimate =
      cross_validate({settings}, training_set,
                     FoldAssignment::from_examples(training_set).value_or(FoldAssignment{}))[0];
  for (const std::size_t label : {0, 1}) {
    CHECK_NEAR(confusion.compute_recall(label), 0.841, 0.1);
    CHECK_NEAR(confusion.compute_recall(label), estimate.compute_recall(label), 0.1);
  }
}

TEST(standard_scaler_standardises_clamps_and_zeroes_constant_feature) {
  RowBuffer vectors(2);
  vectors.append(Signal{1, 7, 5, 7});
  const StandardScaler scaler(Weights(StandardScaler::fit(vectors.get_values(), 2)), 2);
  AlignedFloatVector samples{7, 9, -70, 9};
  scaler.transform(samples);
  CHECK(samples == AlignedFloatVector{2, 0, -3, 0});
}

TEST_EACH(fold_assignment_keeps_files_intact_and_every_class_in_each_fold, 6) {
  const TrainingSet training_set =
      draw_balanced_sample(make_gaussian_clusters(3, 2 + case_index, 1), 3 * 17, case_index);
  const auto fold_indices =
      FoldAssignment::from_examples(training_set).value_or(FoldAssignment{}).fold_indices;
  std::map<std::size_t, std::set<std::size_t>> folds_by_file;
  std::map<std::size_t, std::set<std::size_t>> classes_by_fold;
  for (std::size_t i = 0; i < training_set.get_example_count(); ++i) {
    folds_by_file[training_set.origins[i].file_index].insert(fold_indices[i]);
    classes_by_fold[fold_indices[i]].insert(training_set.origins[i].label);
  }
  CHECK_EQ(training_set.get_example_count(), 3 * 17);
  CHECK_EQ(folds_by_file.size(), 3 * (2 + case_index));
  CHECK_EQ(classes_by_fold.size(), std::min(5, 2 + case_index));
  for (const auto& [file_index, file_folds] : folds_by_file) CHECK_EQ(file_folds.size(), 1);
  for (const auto& [fold_index, fold_classes] : classes_by_fold) CHECK_EQ(fold_classes.size(), 3);
}

// The Bayes error of two unit Gaussians whose means are 2 apart is Phi(-1) = 0.159.
TEST_EACH(classifiers_approach_bayes_error_on_two_gaussian_classes, classifier_names.size()) {
  const TrainingSet training_set = make_gaussian_clusters(2, 30, 2);
  const Settings best_settings =
      search_hyperparameters({{"classifier", classifier_names[case_index]}}, training_set);
  CHECK_NEAR(
      cross_validate({best_settings}, training_set,
                     FoldAssignment::from_examples(training_set).value_or(FoldAssignment{}))[0]
          .compute_balanced_error_rate(),
      0.159, 0.045);
}

TEST_EACH(classifiers_give_valid_probabilities_with_constant_feature_and_two_examples,
          classifier_names.size()) {
  TrainingSet training_set({2, 2});
  training_set.add_example(Signal{0, -1}, {0, 0});
  training_set.add_example(Signal{0, 1}, {1, 1});
  const std::string name = classifier_names[case_index];
  const auto classifier = fit_classifier({{"classifier", name}}, training_set);
  AlignedFloatVector scores(2);
  for (const float value : {50.0F, 1.0F}) {
    classifier->predict(Signal{0, value}, scores);
    CHECK_NEAR(scores[0] + scores[1], 1, 1e-5);
    CHECK(scores[0] >= 0 && scores[1] >= 0);
  }
  // A C4.5 leaf needs two examples, so that tree has no split.
  CHECK(name == "c45" ? scores[1] == scores[0] : scores[1] > scores[0]);
}

// The classes alternate in bands of width 0.5. A kernel's width is 1 / sqrt(2 gamma), so only the
// grid's largest gamma, 4 / feature_count, resolves them.
TEST(search_hyperparameters_keeps_fixed_value_and_selects_unset_one) {
  TrainingSet training_set({1, 2});
  for (std::size_t i = 0; i < 200; ++i)
    training_set.add_example(Signal{0.025F * static_cast<float>(i)}, {i / 20 % 2, i % 5});
  CHECK(search_hyperparameters({{"c", 3.0}}, training_set) ==
        Settings{{"classifier", "svm"}, {"c", 3.0}, {"gamma", 4.0}});
}

TEST(fold_assignment_splits_by_chunk_only_when_class_has_single_file) {
  TrainingSet training_set = make_gaussian_clusters(2, 1, 2);
  CHECK(!FoldAssignment::from_examples(training_set));
  for (std::size_t i = 0; i < training_set.get_example_count(); ++i)
    training_set.origins[i].chunk_index = i / 5;
  CHECK(FoldAssignment::from_examples(training_set).value_or(FoldAssignment{}).has_split_files);
  for (std::size_t i = 0; i < training_set.get_example_count(); ++i)
    training_set.origins[i].file_index = i % 2;
  const FoldAssignment folds =
      FoldAssignment::from_examples(training_set).value_or(FoldAssignment{});
  CHECK(folds.fold_count == 2 && !folds.has_split_files &&
        folds.fold_indices[0] == folds.fold_indices[10]);
}

TEST_EACH(nonlinear_classifiers_fit_xor, 4) {
  TrainingSet training_set({2, 2});
  for (const std::size_t i : {0, 1, 2, 3})
    training_set.add_example(Signal{i % 2 ? 1.0F : -1.0F, i / 2 ? 1.0F : -1.0F}, {i % 3 == 0, i});
  const auto classifier = fit_classifier(
      std::array<Settings, 4>{{{{"classifier", "mlp"}},
                               {{"classifier", "quadratic"}},
                               {{"classifier", "gmm"}},
                               {{"classifier", "knn"}, {"neighbours", 1.0}}}}[case_index],
      training_set);
  AlignedFloatVector scores(2);
  for (std::size_t i = 0; i < 4; ++i) {
    classifier->predict(training_set.vectors[i], scores);
    CHECK(scores[training_set.origins[i].label] > 0.9);
  }
}

// Each side has three mislabelled examples, too few for a branch to survive pruning.
TEST(c45_finds_threshold_split_and_prunes_mislabelled_examples) {
  TrainingSet training_set({2, 2});
  for (int i = 0; i < 200; ++i) {
    const bool is_mislabelled = i == 10 || i == 50 || i == 51 || i == 120 || i == 170 || i == 171;
    training_set.add_example(Signal{static_cast<float>(i * 37 % 101), static_cast<float>(i)},
                             {(i >= 100) != is_mislabelled, 0});
  }
  CHECK_EQ(fit_classifier({{"classifier", "c45"}}, training_set)
               ->format_rules({{"noise"}, {"size"}}, {"small", "big"}),
           "size <= 99: small (97 of 100)\nsize > 99: big (97 of 100)\n");
}

// Splitting off 60 pure examples gains 0.40 bits, against 0.43 for the even split. But its split
// information is lower, so its gain ratio is 0.45, against 0.43. The weak third feature lowers the
// mean gain, so that both are candidates.
TEST(c45_selects_split_by_gain_ratio) {
  TrainingSet training_set({3, 2});
  for (int i = 0; i < 200; ++i) {
    const auto make_binary_feature = [&](int class_0_percent, int class_1_percent) {
      return i % 100 < (i < 100 ? class_0_percent : class_1_percent) ? 1.0F : 0.0F;
    };
    training_set.add_example(Signal{make_binary_feature(87, 14), make_binary_feature(60, 0),
                                    make_binary_feature(60, 40)},
                             {i < 100 ? 0U : 1U, 0});
  }
  CHECK(fit_classifier({{"classifier", "c45"}}, training_set)
            ->format_rules({{"even"}, {"pure"}, {"weak"}}, {"a", "b"})
            .starts_with("pure <= 0"));
}

TEST(c45_load_rejects_tree_with_cycle) {
  const Settings settings{{"classifier", "c45"}};
  const Weights weights(TensorMap{{"nodes", {{2, 5}, {0, 0, 1, 1, 1, 0, 0, 1, 1, 1}}}});
  CHECK_ERROR(
      "tensor classifier.nodes is malformed at row 2",
      get_classifier_registry().find_method(settings).factory.load(settings, {1, 2}, weights));
}

TEST(confusion_matrix_metrics_match_hand_computed_values) {
  ConfusionMatrix confusion(3);
  confusion.add_prediction(0, 0, 6);
  confusion.add_prediction(0, 1, 2);
  confusion.add_prediction(1, 1, 1);
  confusion.add_prediction(1, 2, 1);
  CHECK_NEAR(confusion.compute_precision(1), 1.0 / 3, 1e-12);
  CHECK_NEAR(confusion.compute_recall(1), 0.5, 1e-12);
  CHECK_NEAR(confusion.compute_f1_score(1), 0.4, 1e-12);
  CHECK_NEAR(confusion.compute_accuracy(), 0.7, 1e-12);
  CHECK_NEAR(confusion.compute_balanced_error_rate(), (0.25 + 0.5) / 2, 1e-12);
}

// The class means differ by (1, 0), and the noise lies along (1, 1), so only a full covariance
// separates the classes.
TEST(linear_classifier_separates_correlated_classes_using_shared_covariance) {
  TrainingSet training_set({2, 2});
  for (const float diagonal_offset : {-2.0F, -1.0F, 1.0F, 2.0F}) {
    for (const std::size_t label_index : {0, 1})
      training_set.add_example(
          Signal{diagonal_offset + static_cast<float>(label_index), diagonal_offset},
          {label_index, 0});
  }
  AlignedFloatVector scores(2);
  fit_classifier({{"classifier", "linear"}}, training_set)->predict(Signal{2, 2}, scores);
  CHECK(scores[0] > 0.95);
  fit_classifier({{"classifier", "distance"}}, training_set)->predict(Signal{2, 2}, scores);
  CHECK_NEAR(scores[0], 1 / (1 + std::exp((8 - 5) / 2.0)), 1e-5);
}

TEST_EACH(dtw_and_hmm_classifiers_distinguish_sequences_by_frame_order, 2) {
  TrainingSet training_set({6, 2, 6});
  training_set.add_example(Signal{-1, -1, -1, 1, 1, 1}, {0, 0});
  training_set.add_example(Signal{1, 1, 1, -1, -1, -1}, {1, 1});
  AlignedFloatVector scores(2);
  fit_classifier(case_index == 0 ? Settings{{"classifier", "dtw"}}
                                 : Settings{{"classifier", "hmm"}, {"states", 2.0}},
                 training_set)
      ->predict(Signal{1, 1, -1, -1, -1, -1}, scores);
  CHECK(scores[1] > 0.95);
}

TEST_EACH(svm_classifies_small_training_set_correctly, 3) {
  TrainingSet training_set({1, 3});
  for (std::size_t i = 0; i < 3 * (1U + case_index); ++i)
    training_set.add_example(Signal{3.0F * static_cast<float>(i % 3)}, {i % 3, i});
  const auto svm = fit_classifier({{"c", 4.0}, {"gamma", 0.1}}, training_set);
  AlignedFloatVector scores(3);
  for (std::size_t label_index = 0; label_index < 3; ++label_index) {
    svm->predict(training_set.vectors[label_index], scores);
    CHECK_EQ(argmax(scores), label_index);
  }
}
