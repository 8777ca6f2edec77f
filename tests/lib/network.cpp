// Tests of networks described as layers, against PyTorch and against a scalar implementation.
#include "nn/network.hpp"

#include <hwy/targets.h>

#include <fstream>

#include "dsp/simd.hpp"
#include "features/network_input.hpp"
#include "features/network_stage.hpp"
#include "lib/analysis.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr std::size_t input_count = 5;
constexpr std::size_t step_count = 40;

/// An architecture unlike the default model's: a GRU at the full rate, then rates of 1/2 and 1/6.
NetworkSpec describe_small_network() {
  return {
      {"gru", describe_layer<Gru>()},
      {"pool2", describe_layer<MeanMaxPool>({.stride = 2})},
      {"conv", describe_layer<ResidualConv>({.tap_count = 3, .dilation = 2})},
      {"pool6", describe_layer<MeanMaxPool>({.stride = 3})},
      {"context", describe_layer<DenseLayer>({.activation = Activation::relu})},
      {"sum", describe_layer<ActivationLayer>(simd::tanh), {"conv", "context"}},
      {"head", describe_layer<DenseLayer>()},
  };
}

Weights make_small_network_weights(std::size_t context_size = 6) {
  TensorMap tensors;
  const auto add_tensor = [&](const std::string& name, const TensorShape& shape) {
    const Signal noise = make_white_noise(0.1, 0.4, tensors.size() + 1);
    const std::size_t size = shape.size() == 2 ? shape[0] * shape[1] : shape[0];
    tensors[name] = {shape, {noise.data(), noise.data() + size}};
  };
  for (const auto& [name, shape] :
       std::map<std::string, TensorShape>{{"gru.input", {input_count, 9}},
                                          {"gru.hidden", {3, 9}},
                                          {"conv", {18, 6}},
                                          {"context", {12, context_size}},
                                          {"head", {6, 2}}}) {
    add_tensor(name + ".weight", shape);
    add_tensor(name + ".bias", {shape[1]});
  }
  return Weights(tensors);
}

Signal make_small_network_input() {
  Signal input = make_white_noise(0.1, 1, 99);
  input.resize(step_count * input_count);
  return input;
}

using Rows = std::vector<DoubleVector>;

DoubleVector compute_affine(const Weights& weights, const DoubleVector& x) {
  const FloatSpan bias = weights.get_tensor("bias", {Weights::any_length}).values;
  const FloatSpan matrix = weights.get_tensor("weight", {x.size(), bias.size()}).values;
  DoubleVector y(bias.begin(), bias.end());
  for (std::size_t i = 0; i < matrix.size(); ++i) y[i % y.size()] += x[i / y.size()] * matrix[i];
  return y;
}

Rows compute_mean_and_max(const Rows& rows, std::size_t stride) {
  const std::size_t width = rows[0].size();
  Rows pooled(rows.size() / stride, DoubleVector(2 * width));
  for (std::size_t n = 0; n < pooled.size() * stride; ++n) {
    for (std::size_t i = 0; i < width; ++i) {
      pooled[n / stride][i] += rows[n][i] / stride;
      double& maximum = pooled[n / stride][width + i];
      maximum = n % stride == 0 ? rows[n][i] : std::max(maximum, rows[n][i]);
    }
  }
  return pooled;
}

/// The rows of describe_small_network()'s head, in double precision from the layers' equations.
Rows compute_small_network_reference(const Weights& weights, FloatSpan input) {
  Rows states;
  DoubleVector state(3);
  for_each_row(input, input_count, [&](FloatSpan row) {
    const DoubleVector x = compute_affine(weights / "gru.input", {row.begin(), row.end()});
    const DoubleVector h = compute_affine(weights / "gru.hidden", state);
    for (std::size_t i = 0; i < 3; ++i) {
      const double reset = 1 / (1 + std::exp(-x[i] - h[i]));
      const double update = 1 / (1 + std::exp(-x[3 + i] - h[3 + i]));
      state[i] = (1 - update) * std::tanh(x[6 + i] + reset * h[6 + i]) + update * state[i];
    }
    states.push_back(state);
  });
  const Rows pooled = compute_mean_and_max(states, 2);
  Rows convolved = pooled;
  for (std::size_t n = 0; n < pooled.size(); ++n) {
    DoubleVector taps(18);
    for (std::size_t tap = 0; tap < 3 && 2 * tap <= n; ++tap)
      std::ranges::copy(pooled[n - 2 * tap], &taps[6 * tap]);
    const DoubleVector residual = compute_affine(weights / "conv", taps);
    for (std::size_t i = 0; i < 6; ++i) convolved[n][i] += std::max(residual[i], 0.0);
  }
  const Rows slow_rows = compute_mean_and_max(convolved, 3);
  Rows outputs;
  DoubleVector context(6);
  for (std::size_t n = 0; n < convolved.size(); ++n) {
    if (n % 3 == 2) context = compute_affine(weights / "context", slow_rows[n / 3]);
    for (std::size_t i = 0; i < 6; ++i)
      convolved[n][i] = std::tanh(convolved[n][i] + std::max(context[i], 0.0));
    outputs.push_back(compute_affine(weights / "head", convolved[n]));
  }
  return outputs;
}

/// Returns the head's latest row at each step.
RowBuffer run_small_network(std::size_t batch_size) {
  Network network(describe_small_network(), make_small_network_weights(), input_count);
  const LayerOutput& head = network.request_output("head");
  const Signal input = make_small_network_input();
  RowBuffer rows(head.column_count);
  for (std::size_t start = 0; start < step_count; start += batch_size) {
    const std::size_t row_count = std::min(batch_size, step_count - start);
    network.forward(FloatSpan(input).subspan(start * input_count, row_count * input_count));
    for (std::size_t n = 0; n < row_count; ++n) rows.append(head.get_latest_row(n));
  }
  return rows;
}

NetworkFeature describe_pooling_network(const Weights& /*weights*/) {
  return {{{"pool", describe_layer<MeanMaxPool>({.stride = 2})}}, {"pool"}, "pooled"};
}

}  // namespace

// The tolerances allow for the quantisation of the weights to 12 bits.
TEST(network_output_matches_pytorch_reference_on_every_simd_target) {
  const auto model = load_builtin_model("default");
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::ifstream reference_file(MODELS_DIR "/default.reference.txt");
    const auto check_next_value = [&](float actual, double tolerance) {
      double expected = NAN;
      CHECK(reference_file >> expected);
      CHECK_NEAR(actual, expected, tolerance);
    };
    const RowBuffer clips = run_extractor(make_reference_signal(), model->get_recipe(),
                                          FeatureKind::clips, model->get_weights());
    CHECK_EQ(clips.get_row_count(), 20);
    for_each_row(clips.get_values(), clips.get_column_count(), [&](FloatSpan clip) {
      check_next_value(get_row_features(clip).back(), 0.05);
      check_next_value(get_row_features(clip).last(2).front(), 0.05);
      for (const Prediction& prediction :
           {Prediction(model->predict(clip)), model->predict_delayed(clip)}) {
        for (const float probability : prediction.class_probabilities)
          check_next_value(probability, 0.01);
        check_next_value(prediction.music_probability, 0.01);
      }
    });
  }
}

TEST(summaries_only_gives_identical_summaries_and_zero_voice_activity) {
  const auto model = load_builtin_model("default");
  const auto extract_frames = [&](const Settings& recipe) {
    FeatureExtractor extractor(recipe, model->get_weights(), FeatureKind::audio,
                               FeatureKind::frames);
    extractor.push(make_reference_signal());
    RowBuffer rows(extractor.get_format(FeatureKind::frames).column_count);
    rows.append(extractor.get_output(FeatureKind::frames));
    return rows;
  };
  const RowBuffer full_rows = extract_frames(model->get_recipe());
  const RowBuffer summary_rows =
      extract_frames(enable_summaries_only(model->get_recipe(), std::chrono::milliseconds{200}));
  CHECK_EQ(full_rows.get_row_count(), 199);
  CHECK_EQ(summary_rows.get_row_count(), 190);
  const std::size_t width = full_rows.get_column_count() - 3;  // 2 log odds and the energy follow.
  for (std::size_t n = 0; n < summary_rows.get_row_count(); ++n) {
    CHECK(std::ranges::equal(summary_rows[n].first(width), full_rows[n].first(width)));
    CHECK(summary_rows[n][width] == 0 && summary_rows[n][width + 1] == 0);
    CHECK(full_rows[n][width + 1] != 0);
  }
}

TEST(head_only_gives_the_last_columns_of_the_full_rows) {
  const auto model = load_builtin_model("default");
  const Signal signal = make_reference_signal();
  FeatureExtractor extractor(enable_head_only(model->get_recipe()), model->get_weights(),
                             FeatureKind::audio, FeatureKind::frames);
  extractor.push(signal);
  const FloatSpan values = extractor.get_output(FeatureKind::frames);
  const RowBuffer full_rows =
      run_extractor(signal, model->get_recipe(), FeatureKind::frames, model->get_weights());
  CHECK_EQ(values.size(), 3 * 199);  // 2 log odds and the energy.
  for (std::size_t n = 0; n < values.size() / 3; ++n)
    CHECK(std::ranges::equal(values.subspan(3 * n, 3), full_rows[n].last(3)));
}

TEST_EACH(stream_shorter_than_a_summary_is_classified_from_its_audio, 3) {
  const double seconds = std::array{0.1, 0.13, 0.18}[case_index];
  CHECK_EQ(join_labels(run_labeller(make_white_noise(seconds, 0.1)).segments), "noise");
  const Signal speech = load_speech(10);
  const auto length = static_cast<std::ptrdiff_t>(seconds * rate_hz);
  const auto loudest_sample = std::max_element(speech.begin() + length, speech.end() - length);
  const Signal syllable(loudest_sample - length / 2, loudest_sample + length / 2);
  CHECK_EQ(join_labels(run_labeller(syllable).segments), "speech");

  const auto model = load_builtin_model("default");
  const auto extract_summary = [&](const Settings& recipe, unsigned chunk_seed) {
    FeatureExtractor extractor(recipe, model->get_weights(), FeatureKind::audio,
                               FeatureKind::clips);
    for_each_random_chunk(syllable, chunk_seed, 1, [&](FloatSpan chunk) { extractor.push(chunk); });
    extractor.drain();
    const FloatSpan clip = extractor.get_output(FeatureKind::clips);
    return Signal(clip.begin(), clip.end() - 3);  // 2 log odds and the energy follow.
  };
  CHECK(extract_summary(model->get_recipe(), 1) ==
        extract_summary(model->get_inference_recipe(), 0));
}

TEST(network_described_as_layers_matches_scalar_reference) {
  const Rows expected =
      compute_small_network_reference(make_small_network_weights(), make_small_network_input());
  const RowBuffer actual = run_small_network(step_count);
  CHECK_EQ(actual.get_values().size(), 2 * step_count);
  for (std::size_t n = 0; n < step_count; ++n) {
    // The head has a row for each 2 steps, so it has none at step 0.
    for (std::size_t i = 0; i < 2; ++i)
      CHECK_NEAR(actual[n][i], n == 0 ? 0 : expected[(n - 1) / 2][i], 2e-3);
  }
}

TEST_EACH(network_output_is_independent_of_batch_size, 7) {
  CHECK(std::ranges::equal(run_small_network(case_index + 1).get_values(),
                           run_small_network(step_count).get_values()));
}

TEST(network_evaluates_only_layers_that_requested_outputs_depend_on) {
  Network network(describe_small_network(), make_small_network_weights(), input_count);
  network.request_output("conv");
  network.forward(make_small_network_input());
  CHECK_EQ(network.get_output("gru").rows.size(), 3 * step_count);
  CHECK_EQ(network.get_output("conv").rows.size(), 6 * step_count / 2);
  CHECK(network.get_output("context").rows.empty());
}

TEST(network_rejects_missing_tensors_undefined_inputs_and_unequal_addends) {
  CHECK_ERROR("gru.input.bias", Network(describe_small_network(), Weights{}, input_count));
  CHECK_ERROR("gru.input.weight",
              Network(describe_small_network(), make_small_network_weights(), input_count + 1));
  CHECK_ERROR("network layer context has 7 outputs, expected 6 to add to those of layer conv",
              Network(describe_small_network(), make_small_network_weights(7), input_count));
  CHECK_ERROR(
      "network layer absent is used but not defined",
      Network({{"relu", describe_layer<ActivationLayer>(apply_relu), {"absent"}}}, Weights{}, 1));
}

TEST(registered_network_is_a_frame_feature_that_uses_network_detects) {
  CHECK(register_network<describe_pooling_network>(FrameFeature{1000}, "pooled", ""));
  const Settings recipe = resolve_stage_settings(
      FeatureKind::audio, FeatureKind::frames,
      Settings{{"features", "pooled"}}.merge_defaults(NetworkInput::get_spectrum_settings()));
  CHECK(uses_network(recipe));
  CHECK(!uses_network({{"features", "mfcc"}}));
  FeatureExtractor extractor(recipe, Weights{}, FeatureKind::audio, FeatureKind::frames);
  CHECK_EQ(extractor.get_columns().size(), 2 * NetworkInput::feature_count);
  CHECK_EQ(extractor.get_columns().front().name, "pooled0");
  extractor.push(make_reference_signal());
  CHECK_EQ(extractor.get_output(FeatureKind::frames).size(),
           199 * (2 * NetworkInput::feature_count + 1));
}

TEST(network_stage_rejects_head_columns_that_differ_from_the_layer) {
  NetworkFeature feature = describe_pooling_network(Weights{});
  feature.head_layer_name = "pool";
  feature.head_columns = {{"only"}};
  CHECK_ERROR("network layer pool has 396 outputs, expected 1",
              make_network_stage(feature, NetworkInput::get_spectrum_settings(),
                                 {{}, std::chrono::milliseconds{10}}, Weights{}));
}
