package ninep

import (
	"context"
	"strings"
	"time"

	"9fans.net/go/plan9"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/op"
)

const maxIdentities = 64 // of one connection

// token is the attach name, or the user name for a client that can set only that.
func token(t *plan9.Fcall) string {
	if aname := strings.Trim(t.Aname, "/ \r\n"); aname != "" {
		return aname
	}
	if strings.HasPrefix(t.Uname, "fm_") {
		return strings.TrimSpace(t.Uname)
	}
	return ""
}

func (c *conn) attach(ctx context.Context, t *plan9.Fcall) (answer *plan9.Fcall, err error) {
	if t.Uname == linuxUser {
		c.linux.Store(true)
	}
	caller := op.Client{Path: c.path, Who: c.from.Anonymous()}
	if token := token(t); token != "" {
		if caller.Who, err = c.path.SignIn(ctx, token, c.from); err != nil {
			return nil, err
		}
	}
	if (caller.Who.Name == "" && !c.seat.Seated()) || !c.seat.Claim(caller.Who.Name) {
		return nil, op.Unavailable("this member has its limit of %d 9P connections; retry, or raise --max-connections", c.path.Member().Limits.Connections)
	}
	c.account.Own(caller.Who.Name)
	var me struct{ Name string }
	if err := caller.Call(ctx, "whoami", op.None{}, &me); err != nil {
		return nil, err
	}
	tree, err := c.treeOf(caller, me.Name)
	if err != nil {
		return nil, err
	}
	_ = c.socket.SetReadDeadline(time.Time{})
	root := tree.Root()
	return &plan9.Fcall{Qid: qid(root.Info)}, c.add(t.Fid, &fid{user: me.Name, trail: []*files.Node{root}})
}

func (c *conn) treeOf(caller op.Client, name string) (*files.Tree, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trees[caller.Who] == nil {
		if len(c.trees) == maxIdentities {
			return nil, op.TooLarge("a connection attaches with at most %d tokens; open another", maxIdentities)
		}
		budget, _ := c.budgets.LoadOrStore(op.Author(name), &files.Budget{Whole: &c.budget})
		c.trees[caller.Who] = files.New(files.Config{Caller: caller, Identity: name, Credits: c.credits, Budget: budget.(*files.Budget)})
	}
	return c.trees[caller.Who], nil
}
