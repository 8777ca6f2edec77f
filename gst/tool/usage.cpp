// Generates help text, the manual page and shell completion from the registered subcommands.
#include "tool/usage.hpp"

#include <fmt/ranges.h>

#include <CLI/TypeTools.hpp>

#include "formats/time_format.hpp"

namespace earmark::tool {
namespace {

/// Preserves line breaks, and escapes the characters that roff would interpret.
std::string escape_roff_line(const std::string& text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\n' ? "\n.br\n\\&" : std::string{c};
  return escaped + '\n';
}

constexpr auto completion_template = R"sh(_earmark() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  else
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _earmark earmark
)sh";

}  // namespace

std::string format_option_help(const ParameterSpec& parameter) {
  std::string help = parameter.help;
  if (const std::string default_text = parameter.describe_default();
      !default_text.empty() && parameter.type != ValueType::flag) {
    help += fmt::format(" [{}]", default_text);
  }
  for (const auto& choice : parameter.choices) {
    help += fmt::format("\n  {:18}{}", choice.name, choice.help);
  }
  return help;
}

std::string get_value_name(const ParameterSpec& parameter) {
  if (parameter.type == ValueType::flag) return "";
  return parameter.type == ValueType::seconds ? "SECONDS" : parameter.is_text() ? "TEXT" : "NUMBER";
}

SettingValue parse_option_value(const ParameterSpec& parameter, const std::string& text) {
  if (parameter.is_text()) return text;
  if (parameter.type == ValueType::seconds) return to_seconds(parse_time(text));
  if (double number = 0; CLI::detail::lexical_cast(text, number)) return number;
  return text;
}

std::string format_manual_page() {
  std::string page = ".TH EARMARK 1 \"\" \"Earmark " EARMARK_VERSION "\"\n.SH NAME\nearmark \\- " +
                     escape_roff_line(program_description) + ".SH SYNOPSIS\n";
  for (const Subcommand& subcommand : get_subcommands())
    page += escape_roff_line(fmt::format("earmark {} [OPTION]... {}", subcommand.name,
                                         subcommand.positional_name)) +
            ".br\n";
  page += ".SH COMMANDS\n";
  for (const Subcommand& subcommand : get_subcommands()) {
    page += ".SS " + escape_roff_line(subcommand.name) + escape_roff_line(subcommand.summary + '.');
    if (!subcommand.positional_name.empty())
      page += ".TP\n.I " + escape_roff_line(subcommand.positional_name) +
              escape_roff_line(subcommand.positional_help);
    for (const ParameterSpec& option : subcommand.get_options())
      page += ".TP\n.B " +
              escape_roff_line(fmt::format("--{} {}", option.name, get_value_name(option))) +
              escape_roff_line(format_option_help(option));
  }
  return page +
         ".SH EXIT STATUS\n0 on success, 1 if any input failed, and 2 for a command line "
         "that cannot be parsed.\n"
         ".SH SEE ALSO\n.BR gst\\-inspect\\-1.0 (1),\nwhich describes the elements of the plugin "
         "earmark.\n";
}

std::string format_bash_completion() {
  std::vector<std::string> subcommand_names;
  std::string case_clauses;
  for (const Subcommand& subcommand : get_subcommands()) {
    subcommand_names.push_back(subcommand.name);
    std::string option_names = "--help";
    for (const ParameterSpec& option : subcommand.get_options()) {
      option_names += " --" + option.name;
      if (option.choices.empty()) continue;
      case_clauses += fmt::format("      '{} --{}') words='", subcommand.name, option.name);
      for (const Choice& choice : option.choices) case_clauses += choice.name + ' ';
      case_clauses += "' ;;\n";
    }
    case_clauses += fmt::format("      '{} '*) [[ $word == -* ]] && words='{}' ;;\n",
                                subcommand.name, option_names);
  }
  return fmt::format(completion_template, fmt::join(subcommand_names, " "), case_clauses);
}

}  // namespace earmark::tool
