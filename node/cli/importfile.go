package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// importPatience is how long one step is repeated, through a failover or an erasure.
const importPatience = 30 * time.Second

func (p *program) importFile(path string, options export.Options, keys decryption) error {
	info, err := os.Stat(path)
	switch {
	case path == "-" || err == nil && !info.Mode().IsRegular():
		return usagef("import checks a file to its end before it stores anything, so it needs an ordinary file; save the export in one")
	case errors.Is(err, fs.ErrNotExist): // the text may be a URL with a password
		return usagef("there is no such file; name one that `folkmoot export` wrote, or a live Redis by a redis:// or rediss:// URL")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	identities, err := keys.identities()
	if err != nil {
		return err
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()

	var shown *progress
	clearBar := func() {
		if shown != nil {
			shown.end()
		}
	}
	open := func(pass string) (io.Reader, error) {
		clearBar()
		shown = newProgress(pass, info.Size())
		return decrypt(io.TeeReader(io.NewSectionReader(file, 0, info.Size()), shown), identities)
	}
	u := &uploader{node: node}
	result, err := export.Import(open, func(body []byte) ([]byte, error) { return u.post(ctx, body) }, options)
	if clearBar(); err != nil && ctx.Err() != nil {
		return fmt.Errorf("stopped by a signal, with at least %d records stored; run the same command to go on from where it was", result.Imported)
	} else if err != nil {
		return err
	}
	for _, notice := range result.Notices {
		notify("%s", notice)
	}
	result.Notices = nil
	return p.globals.print(op.Encode(result), layout{})
}

// uploader keeps one connection to a member, and finds another when that fails.
type uploader struct {
	node   *target
	member *member // nil after a failure
}

func (u *uploader) post(ctx context.Context, body []byte) (result []byte, err error) {
	sent := false
	for giveUp := time.Now().Add(importPatience); ; {
		if u.member == nil {
			u.member, err = u.node.member(ctx)
		}
		if u.member != nil {
			sent = true
			result, err = u.try(ctx, body)
		}
		if !sent || !op.KindOf(err).Undecided() {
			return result, err
		}
		if time.Now().After(giveUp) || !retry.Sleep(ctx, 200*time.Millisecond) {
			return nil, op.Unknown("%v", err) // an earlier try may have been applied
		}
	}
}

func (u *uploader) try(ctx context.Context, body []byte) (_ []byte, err error) {
	defer func() {
		if err != nil {
			u.member.transport.CloseIdleConnections()
			u.member = nil
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, stalledAfter)
	defer cancel()
	answer, err := u.member.post(ctx, "import", body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	result, err := io.ReadAll(answer)
	if err != nil {
		return nil, op.Unavailable("the connection to %s failed (%v)", u.member.url, err)
	}
	return result, nil
}
