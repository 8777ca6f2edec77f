// Stages that combine other stages, in parallel or in sequence.
#include "features/composite.hpp"

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

using Stages = std::vector<std::unique_ptr<Stage>>;

class ParallelStage : public Stage {
 public:
  explicit ParallelStage(Stages stages) {
    for (const auto& stage : stages)
      output_type_.hop = std::max(output_type_.hop, stage->get_output_type().hop);
    for (auto& stage : stages) {
      const RowType& type = stage->get_output_type();
      append_values(output_type_.columns, type.columns);
      latency_ = std::max(latency_, stage->get_latency() + output_type_.hop - type.hop);
      branches_.push_back({std::move(stage), duration_to_hops_ceil(output_type_.hop, type.hop),
                           RowBuffer(type.get_format().column_count)});
    }
  }

  Duration get_latency() const override { return latency_; }

  void push(FloatSpan input, RowBuffer& output) override {
    std::size_t ready_row_count = SIZE_MAX;
    for (auto& [stage, stride, rows] : branches_) {
      stage->push(input, rows);
      ready_row_count = std::min(ready_row_count, rows.get_row_count() / stride);
    }
    concatenate_rows(ready_row_count, output);
  }

  void drain(RowBuffer& output) override {
    for (auto& [stage, stride, rows] : branches_) stage->drain(rows);
    concatenate_rows(
        (branches_[0].rows.get_row_count() + branches_[0].stride - 1) / branches_[0].stride,
        output);
  }

 private:
  struct Branch {
    std::unique_ptr<Stage> stage;
    std::size_t stride;
    RowBuffer rows;
  };

  void concatenate_rows(std::size_t row_count, RowBuffer& output) {
    for (std::size_t row_index = 0; row_index < row_count; ++row_index) {
      auto remaining_columns = output.append_zero_rows();
      for (const auto& [stage, stride, rows] : branches_) {
        // Each branch overwrites the previous branch's energy, so only the last one's remains.
        const auto mean = remaining_columns.first(rows.get_column_count());
        mean.front() = 0;
        const std::size_t end_index = std::min((row_index + 1) * stride, rows.get_row_count());
        const float weight = 1 / static_cast<float>(end_index - row_index * stride);
        for (std::size_t i = row_index * stride; i < end_index; ++i)
          simd::add_matrix_product({&weight, 1}, rows[i], mean);
        remaining_columns = remaining_columns.subspan(rows.get_column_count() - 1);
      }
    }
    for (auto& [stage, stride, rows] : branches_)
      rows.remove_first_rows(std::min(row_count * stride, rows.get_row_count()));
  }

  std::vector<Branch> branches_;
  Duration latency_{};
};

class SequentialStage : public Stage {
 public:
  SequentialStage(std::unique_ptr<Stage> first, std::unique_ptr<Stage> second)
      : Stage(second->get_output_type()),
        first_(std::move(first)),
        second_(std::move(second)),
        intermediate_rows_(first_->get_output_type().get_format().column_count) {}

  Duration get_latency() const override { return first_->get_latency() + second_->get_latency(); }

  void push(FloatSpan input, RowBuffer& output) override {
    intermediate_rows_.clear();
    first_->push(input, intermediate_rows_);
    second_->push(intermediate_rows_.get_values(), output);
  }

  void drain(RowBuffer& output) override {
    intermediate_rows_.clear();
    first_->drain(intermediate_rows_);
    second_->push(intermediate_rows_.get_values(), output);
    second_->drain(output);
  }

 private:
  std::unique_ptr<Stage> first_;
  std::unique_ptr<Stage> second_;
  RowBuffer intermediate_rows_;
};

}  // namespace

std::unique_ptr<Stage> make_parallel_stage(const StageRegistry& registry, const Settings& recipe,
                                           const RowType& input, const Weights& weights) {
  auto stages = transform_to<Stages>(registry.find_methods(recipe), [&](const auto* method) {
    return method->factory(recipe, input, weights);
  });
  if (stages.size() == 1) return std::move(stages.front());
  return std::make_unique<ParallelStage>(std::move(stages));
}

std::unique_ptr<Stage> make_sequential_stage(std::unique_ptr<Stage> first,
                                             std::unique_ptr<Stage> second) {
  return std::make_unique<SequentialStage>(std::move(first), std::move(second));
}

}  // namespace earmark
