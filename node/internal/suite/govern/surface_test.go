package govern_test

import "testing"

const wardContract = `roles:
  kitchen: {reads: [menu/**]}
  nurse: {reads: ["memory:dr-*", "session:ward-*", "team:ward", "team:{self}", "key:bed:*"]}
`

func TestAContractNamesMemoriesSessionsAndTeams(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {kitchen: {reads: [menu/**]}, nurse: {}}")
	f.Want(f.Admin, "contract.apply", in("content", wardContract), `{"changes":[
		{"name":"nurse","change":"gains","what":"read","resource":"memory:dr-*"}, {"resource":"session:ward-*"},
		{"resource":"team:ward"}, {"resource":"team:{self}"}, {"resource":"key:bed:*"}]}`)
	for _, resource := range []string{"memory:dr-ann", "session:ward-3", "team:ward", "key:bed:4"} {
		for who, allowed := range map[string]bool{"nurse": true, "kitchen": false, "outsider:": true} {
			f.Want(f.as(who), "contract.check", in("action", "read", "resource", resource), in("allowed", allowed))
		}
	}
	f.Want(f.as("kitchen"), "contract.check", `{"action":"read","resource":"memory:kitchen"}`, `{"allowed":true}`)
	f.Want(f.Admin, "contract.matrix", ``, `{"items":[{"resource":"memory:dr-*","allowed":{"nurse":["read"],"kitchen":[]}},{},{},{}]}`)
	shown := f.Do(f.as("nurse"), "contract.show", ``)
	wantPhrases(t, shown["text"], "memory:dr-*, session:ward-*, team:ward, team:nurse")
	wantPhrases(t, shown["diagram"], `item2[/"team#58;ward"/]`, "item2 -->|read by| role1")
}
