package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/pflag"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/custody/backup/archive"
)

type auditExport struct {
	File    string `json:"file"`
	Format  string `json:"format"`
	First   uint64 `json:"first"`
	Records uint64 `json:"records"`
	Head    string `json:"head"`
}

func (p *program) setUpAuditExport(flags *pflag.FlagSet) func([]string) error {
	var e auditExport
	flags.StringVar(&e.Format, "format", "", "`jsonl` or csv (default csv if FILE ends in .csv, or else jsonl)")
	flags.Uint64Var(&e.First, "from", 0, "the `SEQ` to start at (default the first that is kept)")
	return func(args []string) error {
		if len(args) != 1 || args[0] == "" || args[0] == "-" {
			return usagef("audit export takes the name of one file, as in: folkmoot audit export trail.jsonl")
		}
		switch e.File, e.Format = args[0], strings.ToLower(e.Format); {
		case e.Format == "" && strings.EqualFold(filepath.Ext(e.File), ".csv"):
			e.Format = auditfile.CSV
		case e.Format == "":
			e.Format = auditfile.JSONL
		case e.Format != auditfile.CSV && e.Format != auditfile.JSONL:
			return usagef("--format is jsonl or csv")
		}
		if _, err := os.Lstat(e.File); err == nil {
			return e.exists()
		}
		node, err := p.globals.target()
		if err != nil {
			return err
		}
		ctx, stop := untilSignal()
		defer stop()
		if err := e.write(ctx, node); err != nil && ctx.Err() != nil {
			return errors.New("stopped by a signal; no export was written")
		} else if err != nil {
			return err
		}
		return p.printOwn(e)
	}
}

func (e *auditExport) exists() error {
	return fmt.Errorf("%s exists, and may be the only copy of pruned records; choose another name", e.File)
}

// write names the file only once it is on the disk, and has been read back and verified.
func (e *auditExport) write(ctx context.Context, node *target) error {
	draft, err := archive.NewDraft(e.File, "folkmoot-audit")
	if err != nil {
		return err
	}
	defer draft.Discard()
	defer context.AfterFunc(ctx, func() { _ = draft.Close() })()
	key, former, err := node.signingKeys(ctx)
	if err == nil {
		err = e.receive(ctx, node, draft)
	}
	if err == nil {
		_, err = draft.Reread()
	}
	if err != nil {
		return fmt.Errorf("no export was written: %w", err)
	}
	v, err := checkAuditFile(draft.File, auditfile.Options{Key: key, Former: former})
	if err == nil && !v.OK {
		err = errors.New(v.Problem)
	}
	if err != nil {
		return fmt.Errorf("no export was kept, since it did not verify when read back; check the disk: %w", err)
	}
	e.First, e.Records, e.Head = v.First, v.Records, v.Head
	if err = draft.Publish(false); errors.Is(err, fs.ErrExist) {
		return e.exists()
	}
	return err
}

func (e *auditExport) receive(ctx context.Context, node *target, file io.Writer) error {
	shown := newBar("exporting records", -1, progressbar.OptionShowCount(), progressbar.OptionSetSpinnerChangeInterval(0))
	defer func() { _ = shown.Clear() }()
	w := auditfile.NewWriter(file, e.Format)
	for in := (audit.ExportInput{From: e.First}); ; {
		var page audit.Page
		if err := node.Call(ctx, "audit.export", in, &page); err != nil {
			return err
		}
		if err := w.Write(page); err != nil || page.Next == "" {
			return err
		}
		_ = shown.Add(len(page.Items))
		in = audit.ExportInput{After: page.Next}
	}
}
