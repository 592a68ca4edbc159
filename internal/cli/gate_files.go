package cli

import (
	"encoding/xml"
	"slices"
	"strings"

	"spanledger/evals/runs"
	"spanledger/internal/apiclient"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string      `xml:"classname,attr"`
	Name    string      `xml:"name,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (s *junitSuite) add(class, name string, verdict runs.Verdict, lines ...string) {
	var text screen
	text.labelled("", lines...)
	message, _, _ := strings.Cut(text.String(), "\n")
	test, fault := junitCase{Class: class, Name: apiclient.Printable(name)}, &junitFault{message, text.String()}
	switch verdict {
	case runs.Pass:
		test.Output = text.String()
	case runs.Fail:
		test.Failure, s.Failures = fault, s.Failures+1
	default:
		test.Error, s.Errors = fault, s.Errors+1
	}
	s.Cases, s.Tests = append(s.Cases, test), s.Tests+1
}

// junit has a test for each check and each scenario. None fails in a run that passes, so the file agrees with the exit code.
func (r gateReport) junit() []byte {
	suite, complete := junitSuite{Name: apiclient.Printable(r.title(inQuotes))}, runs.Pass
	if len(r.Gaps) > 0 {
		complete = runs.CannotTell
	}
	suite.add("gate", "the run is complete", complete, slices.Concat(r.Gaps, r.remarks())...)
	for _, check := range r.Checks {
		suite.add("gate", check.Name, check.Verdict, check.Detail)
	}
	regressed := map[string]bool{}
	for _, pair := range r.Regressions {
		regressed[pair.Name] = r.Verdict() != runs.Pass
	}
	for _, pair := range r.Comparison.Scenarios {
		switch {
		case regressed[pair.Name]:
			suite.add("scenario", pair.Name, runs.Fail, append(scenarioLines(pair), r.diffPage(pair))...)
		case pair.Run == nil && complete == runs.Pass:
		case pair.Run == nil:
			suite.add("scenario", pair.Name, runs.CannotTell, "missing from the run")
		case pair.Run.Pending() > 0 || len(pair.Awaited) > 0:
			suite.add("scenario", pair.Name, runs.CannotTell, "a trial lacks its end or a score")
		default:
			suite.add("scenario", pair.Name, runs.Pass, scenarioLines(pair)...)
		}
	}
	encoded, _ := xml.MarshalIndent(junitSuites{Suites: []junitSuite{suite}}, "", "  ") // strings and numbers always encode
	return slices.Concat([]byte(xml.Header), encoded, []byte("\n"))
}

// markdown puts all text that may be a user's in code spans, where nothing is a tag, a link or a mention.
func (r gateReport) markdown() []byte {
	var s screen
	s.line("## Release gate: %s", r.Verdict())
	s.line("")
	s.line("%s%s", r.title(codeSpan), when(r.page() != "", ": "+link(r.size(), r.page())))
	s.line("")
	for _, check := range r.Checks {
		s.line("- **%s** %s", r.standing(check), codeSpan(check.Name+": "+check.Detail))
	}
	s.bullets("**incomplete** ", r.Gaps)
	s.bullets("note ", r.remarks())
	for i, row := range r.changeRows() {
		if i == 0 {
			s.WriteString("\n| " + strings.Join(row, " | ") + " |\n|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
			continue
		}
		// A bar ends a cell even within a code span.
		s.line("| %s | %s |", codeSpan(strings.ReplaceAll(row[0], "|", "¦")), strings.ReplaceAll(strings.Join(row[1:], " | "), "$", `\$`))
	}
	pairs, more := r.listed()
	for _, pair := range pairs {
		s.line("")
		s.line("### %s", codeSpan(pair.Name))
		s.line("")
		s.bullets("", scenarioLines(pair))
		s.labelled("- ", when(pair.Diff != nil, link("Trace diff", r.diffPage(pair))))
	}
	s.WriteString(labelled("\n", more) + "\n")
	return []byte(s.String())
}

func (s *screen) bullets(label string, texts []string) {
	for _, text := range texts {
		s.line("- %s%s", label, codeSpan(text))
	}
}

func link(text, address string) string { return "[" + text + "](<" + address + ">)" }

// codeSpan fences a text with more backticks than it has in a row.
func codeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	padding := when(len(fence) > 1 || text == "", " ")
	return fence + padding + text + padding + fence
}
