package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/retry"
)

// progressEvery is under the minute after which many hosts give up on a silent call.
const progressEvery = 20 * time.Second

// The rows that newest runs.
const (
	newestOpenMail = "mail.newest_open"
	newestPending  = "task.newest_pending"
)

// announceTools registers the two tools that the SDK knows of. Done again, it tells the host that the list has changed.
func (s *session) announceTools() {
	// Hosts get the schemas from listTools. The SDK would encode and parse them here, for each sessionless request.
	anyObject := &jsonschema.Schema{Type: "object"}
	s.server.AddTool(&sdk.Tool{Name: menu.DescribeTool.Name, InputSchema: anyObject}, s.answer(s.describe))
	s.server.AddTool(&sdk.Tool{Name: menu.InvokeTool.Name, InputSchema: anyObject}, s.answer(s.invoke))
}

// allowed returns the operations that the caller may call now.
func (s *session) allowed(ctx context.Context) ([]string, error) {
	var list menu.Allowed
	err := s.caller.Call(ctx, "operation.list", fields{}, &list)
	return list.Names(), err
}

func (s *session) listTools(ctx context.Context) (sdk.Result, error) {
	allowed, err := s.allowed(ctx)
	if err != nil {
		return nil, protocolError(err)
	}
	s.changes.firstSight(allowed)
	list := &toolList{ListToolsResult: sdk.ListToolsResult{Cacheable: private}}
	for _, name := range s.chosen.Shown(allowed) {
		list.Tools = append(list.Tools, toolOf(s.menu.Tools[name]))
	}
	list.Tools = append(list.Tools, toolOf(menu.DescribeTool), toolOf(menu.InvokeTool))
	return list, nil
}

// asInvoke turns the use of an operation's own tool, listed or not, into a use of invoke.
func (s *session) asInvoke(params *sdk.CallToolParamsRaw) {
	if row := s.menu.Rows[params.Name]; row != nil {
		params.Name, params.Arguments = menu.InvokeTool.Name, op.Encode(menu.Arguments{Operation: row.Name, Input: params.Arguments})
	}
}

type toolFunc func(context.Context, *sdk.CallToolRequest, menu.Arguments) ([]byte, error)

// answer gives a result, or a refusal, both as a structure and as text.
func (s *session) answer(tool toolFunc) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var result []byte
		args, err := menu.ParseArguments(request.Params.Arguments)
		if err == nil {
			result, err = tool(ctx, request, args)
		}
		if err != nil {
			return s.refusal(ctx, args.Operation, op.AsError(err)), nil
		}
		result = s.agent.bookmarks.MentionMail(result, s.newest(ctx, newestOpenMail))
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}, StructuredContent: json.RawMessage(result)}, nil
	}
}

func (s *session) invoke(ctx context.Context, request *sdk.CallToolRequest, args menu.Arguments) ([]byte, error) {
	row, err := s.menu.Row(args.Operation)
	if err != nil {
		return nil, err
	}
	if row.Waits {
		var cancel context.CancelFunc
		ctx, cancel = s.whileAwaited(ctx, request)
		defer cancel()
		if token := request.Params.GetProgressToken(); token != nil {
			go reportWaiting(ctx, request.Session, token)
		}
	}
	input := s.agent.bookmarks.Resume(row.Name, s.menu.Input(row, args.Input))
	result, err := op.DoOne(ctx, s.caller.Path, s.caller.Who, op.Call{Row: row, Args: [][]byte{input}})
	if err == nil && ctx.Err() == nil { // or else the host will not get it
		s.agent.note(s.doorCtx, row.Name, input, result)
	}
	return result, err
}

// newest runs one of the rows that give a door some ids, from this member's own state and with no audit record.
// What it serves is only a hint, so a failure gives none.
func (s *session) newest(ctx context.Context, name string, args ...[]byte) (ids []string) {
	call := op.Call{Row: s.caller.Path.Member().Catalog.Row(name), Args: args, Stale: true}
	if result, err := op.DoOne(ctx, s.caller.Path, s.caller.Who, call); err == nil {
		_ = json.Unmarshal(result, &ids) // the server wrote it
	}
	return ids
}

func reportWaiting(ctx context.Context, to *sdk.ServerSession, token any) {
	for waited := progressEvery; retry.Sleep(ctx, progressEvery); waited += progressEvery {
		_ = to.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: waited.Seconds(), Message: "waiting"})
	}
}

func (s *session) describe(ctx context.Context, _ *sdk.CallToolRequest, args menu.Arguments) ([]byte, error) {
	allowed, err := s.allowed(ctx)
	if err != nil {
		return nil, err
	}
	return s.menu.Describe(args.Operation, allowed)
}

func (s *session) refusal(ctx context.Context, refused string, e *op.Error) *sdk.CallToolResult {
	text, routes := s.menu.Explain(refused, e, s.chosen, func() []string {
		allowed, _ := s.allowed(ctx) // the refusal stands without routes
		return allowed
	})
	return &sdk.CallToolResult{
		IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text}},
		StructuredContent: fields{"error": fields{"kind": e.Kind, "message": e.Message, "routes": routes}},
	}
}

// toolList is the SDK's list with shorter tools. The SDK also writes the hints that have their default values, which is 900 bytes.
type toolList struct {
	sdk.ListToolsResult
	Tools []listedTool `json:"tools"`
}

type listedTool struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	InputSchema *jsonschema.Schema `json:"inputSchema"`
	Annotations hints              `json:"annotations"`
}

// hints always have the two that a host takes for true if they are left out.
type hints struct {
	ReadOnly    bool `json:"readOnlyHint,omitempty"`
	Idempotent  bool `json:"idempotentHint,omitempty"`
	Destructive bool `json:"destructiveHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

func toolOf(t menu.Tool) listedTool {
	return listedTool{t.Name, t.Description, t.Schema, hints{
		ReadOnly: !t.Writes, Idempotent: !t.Writes, Destructive: t.Writes && !t.OnlyAdds, OpenWorld: t.OpenWorld,
	}}
}

// choose reads which operations a host wants as tools.
func choose(m *menu.Menu, query url.Values) (menu.Selection, error) {
	chosen := menu.Selection{}
	for parameter, values := range query {
		if parameter != "tools" {
			return nil, op.Invalid("/mcp takes only ?tools=, not %.40q; a token goes in the Authorization header", parameter)
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(strings.Join(values, " ")), ",", " ")) {
			operations := m.Sets[name]
			if row := m.Rows[name]; row != nil {
				operations = []string{row.Name}
			}
			if operations == nil {
				return nil, op.Invalid("there is no tool or set %.80q; the sets are %s", name, strings.Join(slices.Sorted(maps.Keys(m.Sets)), ", "))
			}
			for _, operation := range operations {
				chosen[operation] = true
			}
		}
	}
	return chosen, nil
}
