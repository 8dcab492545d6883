package govern_test

import "testing"

const surfaceContract = `roles:
  kitchen: {reads: [menu/**]}
  nurse: {reads: ["memory:dr-*", "session:ward-*", "team:ward", "team:{self}", "key:bed:*"]}
`

func TestAContractNamesMemoriesSessionsAndTeams(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {kitchen: {reads: [menu/**]}, nurse: {}}")
	f.Want(f.Admin, "contract.apply", in("content", surfaceContract), `{"changes":[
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

func TestARoleReadsOnlyItsSurfaceAndWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	f := startFirm(t, surfaceContract)
	author, nurse, kitchen := f.Agent("dr-ann", "contributor"), f.as("nurse"), f.as("kitchen")
	f.Do(author, "memory.stash", `{"key":"k","value":1}`)
	f.Do(author, "session.create", `{"name":"ward-3"}`)
	task := f.Do(author, "task.add", `{"team":"ward","type":"t","description":"d"}`)["id"]
	f.Do(f.Admin, "access.grant", `{"to":"*","subject":"*"}`) // which widens no role
	for operation, input := range map[string]string{
		"memory.retrieve": `{"agent":"dr-ann","key":"k"}`,
		"session.show":    `{"session":"ward-3"}`,
		"task.show":       in("id", task),
	} {
		f.Do(nurse, operation, input)
		f.Do(f.Agent("no-role-"+operation, "observer"), operation, input)
		f.WantError(kitchen, operation, input, "denied", "outside the read surface")
	}

	f.Do(kitchen, "memory.stash", `{"key":"k","value":2}`)
	f.Want(kitchen, "memory.retrieve", `{"key":"k"}`, `{"value":2}`)
	own := f.Do(kitchen, "task.add", `{"team":"ward","type":"t","description":"d"}`)["id"]
	f.Want(kitchen, "task.list", `{"team":"ward"}`, in("items", []map[string]any{{"id": own}}))
	f.Want(kitchen, "task.count", `{"team":"ward"}`, `{"pending":1}`)
	f.Want(kitchen, "task.claim", `{"team":"ward"}`, in("task", map[string]any{"id": own}))
}
