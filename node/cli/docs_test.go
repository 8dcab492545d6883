//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// TestManual runs the ```console blocks of every page, in order and in one
// shell, as the admin of a fresh member.
//
// A line that starts with "$ " is a command; a final backslash or a
// here-document carries it on. Each line after it must appear in its output,
// where … stands for any text and spacing does not count. The command must
// succeed, unless the output shown starts with an error.
func TestManual(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			if examples := parseExamples(t, string(text)); len(examples) > 0 {
				t.Parallel()
				runExamples(t, examples)
			}
		})
	}
}

type example struct {
	line    int
	command string
	shown   []string
}

var (
	hereDocument = regexp.MustCompile(`(?:^|[^<])<<-? *['"]?(\w+)`)
	shownError   = regexp.MustCompile(`^(error:|\{"error")`)
)

func parseExamples(t *testing.T, page string) []*example {
	var examples []*example
	var last *example
	inBlock, continued, terminator := false, false, ""
	for i, line := range strings.Split(strings.ReplaceAll(page, "\r\n", "\n"), "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case terminator != "":
			last.command += "\n" + line
			if line == terminator {
				terminator = ""
			}
			continue
		case strings.HasPrefix(trimmed, "```"):
			inBlock, last = trimmed == "```console", nil
			continue
		case !inBlock || trimmed == "":
			continue
		case continued:
			last.command += "\n" + line
		case strings.HasPrefix(trimmed, "$ "):
			last = &example{line: i + 1, command: trimmed[2:]}
			examples = append(examples, last)
		case last == nil:
			t.Fatalf("line %d: a console block must start with a command", i+1)
		default:
			last.shown = append(last.shown, trimmed)
			continue
		}
		continued = strings.HasSuffix(line, `\`)
		if match := hereDocument.FindStringSubmatch(line); match != nil {
			terminator = match[1]
		}
	}
	return examples
}

func runExamples(t *testing.T, examples []*example) {
	path, err := pathWithBuilt()
	if err != nil {
		t.Fatal(err)
	}
	results, home := t.TempDir(), t.TempDir()
	var script strings.Builder
	for _, e := range examples {
		fmt.Fprintf(&script, "{ %s\n} >\"$1/%d.out\" 2>&1; echo $? >\"$1/%[2]d.status\"\n", e.command, e.line)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script.String(), "bash", results)
	shell.Dir, shell.Env = home, append(environment(nodetest.Start(t), home), "PATH="+path)
	shell.Stderr, shell.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }() // what the page left in the background
	if err := shell.Wait(); err != nil {
		t.Errorf("the shell failed: %v", err)
	}

	for _, e := range examples {
		output, _ := os.ReadFile(fmt.Sprintf("%s/%d.out", results, e.line))
		status, err := os.ReadFile(fmt.Sprintf("%s/%d.status", results, e.line))
		if err != nil {
			t.Fatalf("line %d: $ %s\ndid not finish:\n%s", e.line, e.command, output)
		}
		if fault := e.check(string(output), strings.TrimSpace(string(status))); fault != "" {
			t.Errorf("line %d: $ %s\n%s; it printed:\n%s", e.line, e.command, fault, output)
		}
	}
}

func (e *example) check(output, status string) (fault string) {
	if status != "0" && (e.shown == nil || !shownError.MatchString(e.shown[0])) {
		return "exited with " + status
	}
	for _, line := range e.shown {
		pattern := strings.NewReplacer("…", ".*", " ", `[ \t]+`).Replace(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
		if !regexp.MustCompile(pattern).MatchString(output) {
			return fmt.Sprintf("did not print %q", line)
		}
	}
	return ""
}
