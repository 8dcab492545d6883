package govern_test

import (
	"strings"
	"testing"
)

const reporting = `
roles:
  director: {human: true, reads: ["**"]}
  author: {decider: director, writes: [draft.md, "shared.md#Log"], gates: [review]}
  successor: {decider: director, writes: [spare.md]}
  scribe: {decider: director, appends: ["shared.md#Log"], gates: [review]}
  department: {decider: director, writes: ["ops.md#{self}"], gates: [review]}
  editor: {reads: [draft.md], requires: [draft.md]}
  auditor: {reads: [shared.md], requires: ["shared.md#Log"]}
  analyst: {reads: [ops.md], requires: [ops.md]}
  buyer: {reads: [ops.md], requires: ["ops.md#support"]}
`

// leave has a run add to a place, and abandons it.
func (f firm) leave(who, place string) {
	f.t.Helper()
	run := f.beginRun(who)
	f.Do(f.as(who), "doc.append", text(place, "Unseen."))
	f.Do(f.as(who), "run.abandon", in("id", run))
}

// deliver has a run add to a place and finish, and checks the changes that its decider is shown.
func (f firm) deliver(who, place, changes string) {
	f.t.Helper()
	run := f.beginRun(who)
	f.Do(f.as(who), "doc.append", text(place, "Seen."))
	f.Want(f.as("director"), "run.show", in("id", run), `{"changes":[`+changes+`]}`)
	f.passGate(who, run, "review")
	f.Do(f.as(who), "run.finish", in("id", run))
}

func (f firm) wantUnapproved(role string) {
	f.t.Helper()
	f.WantError(f.as(role), "run.begin", in("role", role), "precondition", "is unapproved")
}

func TestAGateShowsWhatAbandonedRunsLeft(t *testing.T) {
	t.Parallel()
	f := startFirm(t, reporting)
	f.deliver("author", "draft.md", `{"from":0,"to":1}`)
	f.leave("author", "draft.md")
	f.leave("author", "draft.md")
	f.deliver("author", "draft.md", `{"from":1,"to":4}`)
	f.deliver("author", "draft.md", `{"from":4,"to":5}`)
}

func TestOneHoldersRunDoesNotApproveAnothersSection(t *testing.T) {
	t.Parallel()
	f := startFirm(t, reporting)
	f.leave(sales, "ops.md#sales")
	f.deliver(support, "ops.md#support", `{"from":1,"to":2}`)
	f.wantUnapproved("analyst")
	f.beginRun("buyer")
	f.deliver(sales, "ops.md#sales", `{"from":0,"to":3}`)
	f.beginRun("analyst")
}

func TestAWritersRunDoesNotApproveWhatAnotherAppended(t *testing.T) {
	t.Parallel()
	f := startFirm(t, reporting)
	f.leave("scribe", "shared.md#Log")
	f.deliver("author", "shared.md#Log", `{"from":1,"to":2}`)
	f.wantUnapproved("auditor")
}

func TestANewWriterPutsRightWhatTheOldOneLeft(t *testing.T) {
	t.Parallel()
	f := startFirm(t, reporting)
	f.leave("author", "draft.md")
	f.apply(strings.NewReplacer("[draft.md, ", "[", "spare.md", "draft.md").Replace(reporting))
	f.wantUnapproved("editor")
	f.write("successor", "draft.md", "Anew.")
	f.beginRun("editor")
}
