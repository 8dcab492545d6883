package doors_test

import (
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestAFormDoesNotTakeOneNameForTwoPeople(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.do("session.create", "name=visit&subjects=Smith, John").want(400, "ambiguous")
	r.do("session.create", `name=visit&subjects=["Smith, John"]&subjects=a,b`)
	m.Want(m.Admin, "session.list", "", `{"items":[{"subjects":["Smith, John","a","b"]}]}`)
}
