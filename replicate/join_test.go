package replicate

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"testing"
)

func TestJoinThroughAFollower(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	write(t, []string{"early"}, a)
	b := c.join("b", a)

	invite := c.invite(b)
	if url.QueryEscape(invite) != invite || invite[0] == '-' {
		t.Fatalf("%q is not one URL-safe word", invite)
	}
	d := c.prepare("d", "  "+invite+"\n")
	must(t, d.open())
	if seen := a.view(d); seen.Name != "d" || seen.Voter {
		t.Fatalf("before it has caught up it is %+v", seen)
	}
	must(t, d.Start())
	eventually(t, "it votes", func() bool { return a.view(d).Voter })
	wantEntries(t, []string{"early"}, d)
	if d.Founder() || !bytes.Equal(d.AuthorityPEM(), a.AuthorityPEM()) {
		t.Fatal("the joiner has a cluster of its own")
	}

	d.stop() // Its spent invite is still in its configuration.
	write(t, []string{"late"}, a, b)
	wantEntries(t, []string{"early", "late"}, d.start())
}

func TestBadInvitesSayWhatToDo(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	spent := c.join("b", a).cfg.Invite
	gone := c.found()
	unreachable := c.invite(gone)
	gone.stop()
	misdirected, err := parseInvite(unreachable)
	must(t, err)
	misdirected.Addresses = []string{a.Addr()}

	m := c.prepare("d", "")
	good := c.invite(a)
	for _, test := range [][3]string{
		{"d", "not an invite", "garbled"},
		{"d", good[:len(good)-8], "garbled"},
		{"d", spent, "spent; get a new invite with `folkmoot cluster invite`"},
		{"d", unreachable, "cannot reach the cluster at " + gone.Addr()},
		{"d", misdirected.encode(), "not a member of the invite's cluster"},
		{"b", good, "choose another --name"},
	} {
		m.cfg.Name, m.cfg.Invite = test[0], test[1]
		wantLine(t, m.open(), test[2])
		m.cfg.Invite = ""
		wantLine(t, m.open(), "has not finished joining", "--join")
	}

	other := c.prepare("e", good)
	other.cfg.Addr = a.Addr()
	wantLine(t, other.open(), "--raft-addr")

	m.cfg.Name, m.cfg.Invite = "d", good // Nothing above has spent it.
	wantEntries(t, nil, m.start())

	gone.cfg.Invite = good
	wantLine(t, gone.open(), "another cluster", "--data-dir")
}

func TestJoinRepeatsAfterALostReply(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	b := c.prepare("b", c.invite(a))
	must(t, b.open())
	b.stop()
	must(t, (&identity{Key: b.self.Key}).save(b.cfg.Dir, b.cfg.Sealer))

	b.start()
	eventually(t, "it votes", func() bool { return a.view(b).Voter })
	if members := a.Members(); len(members) != 2 || members[1].Address != b.Addr() {
		t.Fatalf("members are %+v", members)
	}
}

func TestClusterHoldsNineMembers(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	for i := range maxMembers - 1 {
		m := c.prepare(fmt.Sprint("m", i), c.invite(a))
		must(t, m.open())
		m.stop()
	}
	wantLine(t, c.prepare("tenth", c.invite(a)).open(), "full at 9")
}

func TestStrangerWithTheAuthorityIsRefused(t *testing.T) {
	a := newCluster(t).found()
	self, err := newIdentity()
	must(t, err)
	self.Authority, self.AuthorityKey, self.Joined = a.self.Authority, a.self.AuthorityKey, a.roster.get()
	must(t, self.certify())
	stranger := &Node{self: self, peers: map[string]*peer{}}
	stranger.life, stranger.end = context.WithCancelCause(t.Context())
	stranger.roster.set(self.Joined)
	for _, protocol := range []string{raftProtocol, callProtocol} {
		_, err := stranger.dial(a.ID(), protocol)
		wantIs(t, err, errNotAdmitted)
	}

	// Nor does a member talk to whoever has taken another's address.
	stranger.roster.set(roster{Seats: []seat{{ID: "other", Address: a.Addr()}}})
	_, err = stranger.dial("other", callProtocol)
	wantLine(t, err, "somebody else")
}

func TestServerCertificateIsForClientsOnly(t *testing.T) {
	a := newCluster(t).found()
	issued, err := a.IssueServerCertificate([]string{"localhost", "127.0.0.1"})
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.AuthorityPEM())
	for _, host := range []string{"localhost", "127.0.0.1"} {
		_, err := issued.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		must(t, err)
	}
	asMember := func(c tls.Certificate) error {
		return checkMemberOf(fingerprint(a.self.Authority), []*x509.Certificate{c.Leaf, a.self.held.Load().authority.certificate})
	}
	must(t, asMember(*a.self.certificate()))
	wantLine(t, asMember(issued), "not a member")
}
