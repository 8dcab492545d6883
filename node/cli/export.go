package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"filippo.io/age"
	"github.com/spf13/pflag"

	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
)

var exportSelectors = [][2]string{
	{"subject", "only what is tagged as about the person of this `NAME`"},
	{"agent", "only the history of the identity of this `NAME`, and of those that it spawned"},
	{"session", "only the session of this `NAME` or id, with all that is in it"},
	{"pattern", "only the pattern of this `ID`, with what was derived from it"},
	{"prefix", "only the Redis keys that start with this `TEXT`"},
}

// exportResult is what the command prints.
type exportResult struct {
	File      string         `json:"file"`
	TakenAt   time.Time      `json:"taken_at"`
	Records   int            `json:"records"`
	Withheld  int            `json:"withheld,omitempty"`
	Encrypted bool           `json:"encrypted"`
	SHA256    string         `json:"sha256"`
	Counts    map[string]int `json:"counts"`
}

func (p *program) exportCommand() command {
	return command{
		name: "export", usage: "[FILE]", summary: "Write everything, or the data of one subject, agent or session, as JSON Lines.", calls: true,
		details: "It needs a human steward. It has private values too. Without FILE, or with -, it goes to standard output.\n" +
			"Given recipients or a passphrase, it is encrypted, and `age --decrypt` opens it. The hipaa profile demands that, or --plaintext.\n" +
			"`folkmoot import FILE` reads it back.",
		noField: printsAllFields,
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			for _, selector := range exportSelectors {
				flags.String(selector[0], "", selector[1])
			}
			shared := flags.Bool("shared", false, "with --subject, include the records that are about other people too")
			var e encryption
			e.declare(flags)
			force := flags.Bool("force", false, "replace a FILE that exists, once the new export is whole")
			return func(args []string) error {
				if len(args) > 1 || len(args) == 1 && args[0] == "" || len(args) == 0 && isTerminal(os.Stdout) {
					return usagef("export takes the name of one file, as in: folkmoot export --subject patient-7 patient-7.jsonl")
				}
				request := map[string]any{"shared": *shared, "wait": "1m"}
				for _, selector := range exportSelectors {
					if flag := flags.Lookup(selector[0]); flag.Changed {
						request[flag.Name] = flag.Value.String()
					}
				}
				if e.plaintext {
					request["plaintext"] = true
				}
				recipients, err := e.recipients()
				if err != nil {
					return err
				}
				return p.export(append(args, "-")[0], request, recipients, *force)
			}
		},
	}
}

func (p *program) export(path string, request map[string]any, recipients []age.Recipient, force bool) error {
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	if path == "-" && recipients != nil && isTerminal(os.Stdout) {
		return usagef("an encrypted export is not text; name a file for it")
	} else if path == "-" {
		_, err := receiveExport(ctx, node, request, recipients, os.Stdout)
		return err
	}
	switch info, err := os.Stat(path); {
	case err == nil && !info.Mode().IsRegular():
		return usagef("%s is not an ordinary file; name the export's own file, or - for standard output", path)
	case err == nil && !force:
		return fmt.Errorf("%s exists; choose another name, or replace it with --force", path)
	}
	draft, err := archive.NewDraft(path, "folkmoot-export")
	if err != nil {
		return err
	}
	defer draft.Discard()
	s, err := receiveExport(ctx, node, request, recipients, draft)
	if err != nil {
		return err
	}
	if err := publish(draft, path, force); err != nil {
		return err
	}
	return p.globals.print(op.Encode(exportResult{path, s.TakenAt, s.Records, s.Withheld, recipients != nil, s.SHA256, s.Counts}), layout{})
}

// receiveExport checks the export as it passes, so that only a whole one counts.
func receiveExport(ctx context.Context, node *target, request map[string]any, recipients []age.Recipient, w io.Writer) (s lines.Survey, _ error) {
	// This program could not check what only the recipients can open. So the member
	// encrypts for a key that lasts as long as this call, and never sees a passphrase.
	var once *age.HybridIdentity
	if recipients != nil {
		var err error
		if once, err = age.GenerateHybridIdentity(); err != nil {
			return s, err
		}
		request["recipients"] = []string{once.Recipient().String()}
	}
	body, err := node.download(ctx, "export", request)
	if err != nil {
		return s, err
	}
	defer body.Close()
	if recipients == nil {
		s, err = lines.Verify(io.TeeReader(body, w))
	} else {
		s, err = reencrypt(body, once, recipients, w)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return s, errors.New("stopped by a signal before the export was whole")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, lines.ErrCutShort):
		return s, op.Unavailable("%s stopped sending before the export was whole, as it does when an erasure begins; try again", node.answering())
	case err != nil:
		return s, err
	case s.Withheld > 0:
		warn("left out, as being about other people too: %d of this subject's records, but for their own lines of documents. "+
			"To review them, export with --shared", s.Withheld)
	case s.Records == 0:
		warn("the export is empty, since nothing is stored for the %s %q; check its spelling", s.Scope.Kind, s.Scope.Name)
	}
	return s, nil
}

// reencrypt ends the encrypted file only if the export is whole, so that age refuses any other.
func reencrypt(body io.Reader, key age.Identity, recipients []age.Recipient, w io.Writer) (s lines.Survey, _ error) {
	text, err := age.Decrypt(body, key)
	if err != nil {
		return s, err
	}
	encrypted, err := age.Encrypt(w, recipients...)
	if err != nil {
		return s, err
	}
	if s, err = lines.Verify(io.TeeReader(text, encrypted)); err != nil {
		return s, err
	}
	return s, encrypted.Close()
}
