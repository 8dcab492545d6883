package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/replicate"
)

// A running member is asked for a reset through its data directory, under its
// own keys. So no port leads to one, and whoever asks could read all the data anyway.
const (
	resetRequestFile = "reset.request"
	resetAnswerFile  = "reset.answer"

	resetLookEvery = 500 * time.Millisecond
	resetWithin    = 30 * time.Second
)

type resetMessage struct {
	ID      string    `json:"id"`
	Until   time.Time `json:"until,omitzero"`
	Failure string    `json:"failure,omitempty"`
}

// ResetAdmin makes the identity admin a human steward with a new token, which it
// writes to admin.token in the data directory, and records that in the audit
// trail. The member may be stopped if it is alone; one of several must be
// running, with its majority. Of cfg it uses DataDir, KeyFile, Clock and Logger.
func ResetAdmin(ctx context.Context, cfg Config) error {
	if err := datadir.CheckUsed(cfg.DataDir); err != nil {
		return err
	}
	if running, err := datadir.InUse(cfg.DataDir); err != nil {
		return err
	} else if running {
		return askForReset(ctx, cfg)
	}
	var self replicate.Member
	err := withStopped(cfg, nil, func(s stopped) (err error) {
		var others []replicate.Member
		if self, others, err = s.members(ctx); err == nil && len(others) > 0 {
			err = errors.New("this member is one of several, and a reset needs their majority; start it and run this again, or run `folkmoot recover` first if the majority is gone for good")
		}
		return err
	})
	if err != nil {
		return err
	}
	return runAlone(ctx, cfg, self, func(n *Node) error { return n.resetAdmin(ctx) })
}

// resetAdmin leaves the old file until the new token works. After a crash in between, a reset can be run again.
func (n *Node) resetAdmin(ctx context.Context) error {
	token := identity.NewToken()
	if _, err := op.DoOne(ctx, n.engine, op.Server, identity.Resetting(n.cfg.Name, token)); err != nil {
		return err
	}
	return n.dir.Write(datadir.AdminTokenFile, fmt.Appendln(nil, token))
}

func askForReset(ctx context.Context, cfg Config) error {
	dir, err := datadir.Visit(cfg.DataDir, cfg.KeyFile)
	if err != nil {
		return err
	}
	request := resetMessage{ID: rand.Text(), Until: time.Now().Add(resetWithin)}
	plain, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := dir.Write(resetRequestFile, dir.Keyring.Seal(nil, plain, []byte(resetRequestFile))); err != nil {
		return err
	}
	defer func() { _ = errors.Join(dir.Remove(resetRequestFile), dir.Remove(resetAnswerFile)) }() // neither is of any use now
	for time.Now().Before(request.Until) && ctx.Err() == nil {
		var answer resetMessage
		if text, _ := os.ReadFile(dir.Path(resetAnswerFile)); json.Unmarshal(text, &answer) != nil || answer.ID != request.ID {
			retry.Sleep(ctx, resetLookEvery/10)
		} else if answer.Failure != "" {
			return fmt.Errorf("the member could not reset admin: %s; if its majority is gone for good, run `folkmoot recover` first", answer.Failure)
		} else {
			return nil
		}
	}
	return errors.New("the process that holds the data directory has not answered; see its log, and run this again once it is ready")
}

func (n *Node) answerResets(ctx context.Context) {
	for retry.Tick(ctx, resetLookEvery) {
		if sealed, err := os.ReadFile(n.dir.Path(resetRequestFile)); err == nil {
			if err := n.answerReset(ctx, sealed); err != nil {
				n.cfg.Logger.Warn("did not reset admin", "error", err)
			}
		}
	}
}

func (n *Node) answerReset(ctx context.Context, sealed []byte) error {
	if err := n.dir.Remove(resetRequestFile); err != nil {
		return err
	}
	var request resetMessage
	plain, err := n.dir.Keyring.Open(nil, sealed, []byte(resetRequestFile))
	if err != nil || json.Unmarshal(plain, &request) != nil || time.Now().After(request.Until) {
		return errors.New("the request is out of date, or was not made with this member's key")
	}
	answer := resetMessage{ID: request.ID}
	failure := n.resetAdmin(ctx)
	if failure != nil {
		answer.Failure = failure.Error()
	} else {
		n.cfg.Logger.Warn("admin was reset from this machine, and has a new token")
		failure = n.advertise(ctx) // for the log alone, since the next start does it again
	}
	text, err := json.Marshal(answer)
	return errors.Join(failure, err, n.dir.Write(resetAnswerFile, text))
}
