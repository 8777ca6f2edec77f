// Parses the command line by each subcommand's table of options, and runs the chosen subcommand.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "tool/index/index_worker.hpp"
#include "tool/jobs.hpp"
#include "tool/output/console.hpp"
#include "tool/signals.hpp"
#include "tool/usage.hpp"

namespace earmark::tool {
namespace {

constexpr int usage_exit_status = 2;

void add_option(CLI::App& parser, const ParameterSpec& parameter, bool is_list, Settings& options) {
  const std::string name = "--" + parameter.name;
  if (parameter.type == ValueType::flag) {
    const auto set_option = [=, &options](std::int64_t flag_count) {
      options.set_value(parameter.name, flag_count > 0 ? 1.0 : 0.0);
    };
    parser.add_flag_function(name, set_option, parameter.help);
    return;
  }
  const auto set_option = [=, &options](const std::string& text) {
    try {
      options.set_value(parameter.name, parse_option_value(parameter, text));
      options.resolve_defaults({parameter});
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  CLI::Option* option =
      parser.add_option_function<std::string>(name, set_option, format_option_help(parameter))
          ->type_name(get_value_name(parameter));
  if (is_list) option->join(',');
}

int run_command_line(int argc, char** argv) {
  CLI::App app{program_description, "earmark"};
  app.set_version_flag("--version", "earmark " EARMARK_VERSION);
  const CLI::Option* manual_flag =
      app.add_flag("--manual")->description("Print the manual page, for man -l");
  const CLI::Option* completion_flag =
      app.add_flag("--completion")->description("Print completions for Bash");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  Arguments arguments;
  for (const Subcommand& subcommand : get_subcommands()) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands");
    const std::size_t ellipsis_index = subcommand.positional_name.find("...");
    if (!subcommand.positional_name.empty())
      parser
          ->add_option(subcommand.positional_name.substr(0, ellipsis_index),
                       arguments.positional_arguments, subcommand.positional_help)
          ->required(subcommand.requires_positional)
          ->expected(1, ellipsis_index == std::string::npos ? 1 : -1)
          ->allow_extra_args(ellipsis_index != std::string::npos)
          ->type_name("");
    for (const ParameterSpec& parameter : subcommand.get_options())
      add_option(*parser, parameter, parameter.name == subcommand.list_option_name,
                 arguments.options);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    console::print_error(fmt::format("{} (see --help)", error.what()));
    return usage_exit_status;
  }
  for (const Subcommand& subcommand : get_subcommands()) {
    if (!app.got_subcommand(subcommand.name)) continue;
    install_signal_handlers();
    set_max_job_count(parse_settings<JobOptions>(arguments.options).max_job_count);
    return subcommand.run(arguments) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  if (*manual_flag || *completion_flag) {
    console::print_result(*manual_flag ? format_manual_page() : format_bash_completion());
    return EXIT_SUCCESS;
  }
  console::print_result(app.help());
  return usage_exit_status;
}

}  // namespace
}  // namespace earmark::tool

int main(int argc, char** argv) {
  using namespace earmark::tool;
  if (argc == 2 && std::string_view(argv[1]) == index_worker_subcommand) run_index_worker();
  try {
    return run_command_line(argc, argv);
  } catch (const std::exception& error) {
    console::print_error(error.what());
    return EXIT_FAILURE;
  }
}
