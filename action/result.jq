# Views of devgate's `--json` output, which is one run or an array of them.

def runs: if type == "array" then .[] else . end;

# A workflow command ends at a line break, and its properties at `,` or `:`.
def message: gsub("%"; "%25") | gsub("\r"; "%0D") | gsub("\n"; "%0A");
def property: tostring | message | gsub(":"; "%3A") | gsub(","; "%2C");

def annotation:
  {title: "devgate \(.gate)/\(.rule)", file, line} as $place
  | ($place | to_entries | map(select(.value) | "\(.key)=\(.value | property)") | join(",")) as $at
  | (if .severity == "block" then "error" elif .rule == "evidence-disagrees" then "warning" else "notice" end) as $level
  | "::\($level) \($at)::\([.message, .remedy // empty] | join("\n") | message)";

def annotations:
  runs
  | (.findings | sort_by(.severity != "block")[] | annotation),
    (select(.outcome != "ready" and .outcome != "pass") | "::error title=devgate \(.outcome)::\(.message | message)");

# Any text as code in one table cell, where it can be no link, image or HTML.
def code:
  tostring | gsub("[[:cntrl:]]+"; " ") | gsub("`"; "'") | .[:500] | gsub("\\\\*\\|"; "\\|")
  | if . == "" then . else "`\(.)`" end;

def table($header; rows):
  [rows] | select(length > 0)
  | "", ([$header, ($header | map("---"))] + .[:100] | .[] | "| \(join(" | ")) |"),
    (select(length > 100) | "", "And \(length - 100) more.");

def summary:
  runs
  | "## devgate: \(.outcome)", "", (.message | code),
    (.pr.url // empty | "", "Pull request: <\(.)>"),
    table(["Gate", "Status", "Reason"]; .gates[] | [.name, .status, (.reason // "" | code)]),
    table(["New or edited test", "Proof"]; .tests[] | [(.id | code), .proof]),
    table(["Counter-example", "Status", "Command"];
      .counterexamples[]? | select(.status != "refuted") | [(.summary | code), .status, (.command | code)]),
    table(["Finding", "Severity", "File", "Message"];
      .findings[] | ["\(.gate)/\(.rule)", .severity, (.file // "" | code), (.message | code)]),
    "";

def outputs:
  "outcome=\([runs.outcome] | join(" "))", "pr-url=\([runs.pr.url // empty] | join(" "))";
