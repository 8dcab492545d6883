package reference

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Layout is how the command line takes an operation's input and shows its result.
type Layout struct {
	Args    []string // the input fields that are taken by position
	File    string   // the input field that is read from the file named by the last argument
	Prints  string   // the result field that is shown alone, where the result is in essence one text
	Columns []string // the fields of a list's items that a table shows, if not all
}

// LayoutOf returns the layout of a native operation. Unless layouts gives it other
// arguments, it takes one: the field that names its resource, if that is required.
func LayoutOf(row *op.Row) Layout {
	listed := layouts[row.Name]
	if _, field, _ := strings.Cut(row.Resource, ":"); listed.args == "" && isRequired(row, field) {
		listed.args = field
	}
	return Layout{strings.Fields(listed.args), listed.file, listed.prints, strings.Fields(listed.columns)}
}

func isRequired(row *op.Row, field string) bool {
	return slices.ContainsFunc(row.Native.Input, func(f op.Field) bool { return f.Name == field && f.Required })
}

// none lists no arguments, where the empty string would mean the default.
const none = " "

var layouts = map[string]struct{ args, file, prints, columns string }{
	"access.emergencies":  {columns: "id at by subjects acknowledged_by reason"},
	"audit.actors":        {args: "subject"},
	"access.emergency":    {args: "subject"},
	"access.grant":        {args: "to subject"},
	"access.list":         {columns: "id to subject expires_at granted_by reason"},
	"agent.chat":          {args: "session agent", prints: "text"},
	"agent.create":        {args: "session name"},
	"agent.ctl":           {args: "session agent command"},
	"agent.list":          {args: "session", columns: "session name state backend model identity"},
	"agent.log":           {args: "session agent", prints: "text"},
	"agent.plan":          {args: "session agent", prints: "plan"},
	"agent.prompt":        {args: "session agent text"},
	"agent.set":           {args: "session agent"},
	"agent.show":          {args: "session agent"},
	"agent.spawn":         {args: "text"},
	"agent.wait":          {args: "session agent"},
	"conflict.evidence":   {args: "id option interest"},
	"conflict.list":       {columns: "id state context between interests chosen pattern expires_at"},
	"conflict.open":       {args: "between"},
	"conflict.option":     {args: "id suggestion"},
	"contract.apply":      {file: "content"},
	"contract.check":      {args: "action resource"},
	"contract.matrix":     {args: "roles"},
	"contract.show":       {args: "role", prints: "text"},
	"contract.writers":    {args: "resource"},
	"doc.append":          {args: "path content"},
	"doc.diff":            {args: "path from to", prints: "diff"},
	"doc.history":         {columns: "version updated_at updated_by run proposal approved_by reason"},
	"doc.list":            {args: "path", columns: "path version updated_at updated_by"},
	"doc.read":            {prints: "content"},
	"doc.write":           {args: "path content"},
	"erase.list":          {columns: "id state kind requested_by requested_at done_at reason"},
	"escalation.list":     {columns: "id at from to state text"},
	"escalation.raise":    {args: "to text"},
	"escalation.settle":   {args: "id answer"},
	"flag.ack":            {args: "id answer"},
	"flag.list":           {columns: "id at from to state text"},
	"flag.raise":          {args: "to text"},
	"gate.approve":        {args: "run gate"},
	"gate.reject":         {args: "run gate"},
	"gate.request":        {args: "run gate"},
	"generate":            {args: "text", prints: "text"},
	"goal.add":            {args: "path text"},
	"goal.done":           {args: "path id"},
	"hold.list":           {columns: "id kind name reason placed_by placed_at"},
	"identity.rotate":     {args: "name"},
	"lock.acquire":        {args: "paths"},
	"lock.check":          {args: "paths"},
	"lock.release":        {args: "id"},
	"lock.list":           {columns: "id holder paths shared reason expires_at"},
	"mail.inbox":          {columns: "id at from subject body"},
	"mail.send":           {args: "to subject body"},
	"mail.sent":           {columns: "id at to subject state waiting_for"},
	"memory.forget":       {args: "key"},
	"memory.recall":       {args: "query"},
	"memory.remember":     {args: "text"},
	"memory.stash":        {args: "key value"},
	"pattern.diff":        {args: "id from to", prints: "diff"},
	"pattern.export":      {args: "format", prints: "content"},
	"pattern.history":     {columns: "version status changed_by validated_by staged_at reasoning"},
	"pattern.import":      {file: "content"},
	"pattern.list":        {columns: "id version status type name confidence discovered_by validated_by expires_at"},
	"pattern.outcome":     {args: "ids"},
	"pattern.outcomes":    {columns: "reporter version success counts at used_with note"},
	"pattern.search":      {args: "query", columns: "id score name reasoning"},
	"pattern.transfer":    {args: "id owner"},
	"presence.list":       {columns: "agent capabilities since last_beat expires_at"},
	"proposal.list":       {columns: "id state outdated path section proposed_by decided_by reason"},
	"proposal.open":       {args: "path content"},
	"recommendation.add":  {args: "session suggestion"},
	"recommendation.list": {columns: "id author suggestion confidence interests harms"},
	"run.list":            {columns: "id role runner state waits_at began_at"},
	"runner.offer":        {args: none},
	"session.add":         {args: "session agent"},
	"session.get":         {args: "session key"},
	"session.list":        {columns: "name purpose private members created_by created_at"},
	"session.rename":      {args: "session name"},
	"session.share":       {args: "session key value"},
	"signal.receive":      {columns: "id at type from to session data"},
	"signal.send":         {args: "type data"},
	"signing.key":         {prints: "pem"},
	"subject.find":        {args: "prefix"},
	"subject.readers":     {args: "subject", columns: "reader why grant covers records holders expires_at reason"},
	"subject.records":     {args: "subject"},
	"subject.show":        {args: "subject"},
	"task.add":            {args: "team type"},
	"task.claim":          {args: "team"},
	"task.comment":        {args: "id text"},
	"task.comments":       {columns: "id at author text"},
	"task.complete":       {args: "id fence"},
	"task.fail":           {args: "id fence"},
	"task.list":           {columns: "id type state priority attempts assignee holder stuck_on description"},
	"task.release":        {args: "id fence"},
	"task.renew":          {args: "id fence"},
	"task.results":        {columns: "id type completed_by completed_at result"},
	"team.anticipate":     {columns: "kind about confidence suggestion reasoning"},
	"team.roster":         {args: "team"},
	"trust.list":          {columns: "name tier eligible_for success_rate calibration trend"},
	"trust.show":          {args: "name"},
	"turn.history":        {args: none},
	"turn.record":         {args: none},
	"turn.watch":          {args: none},
}
