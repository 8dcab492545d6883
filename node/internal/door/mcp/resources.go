package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/op"
)

// The kinds of resource, named as event.list names them.
const (
	kindContract = "contract"
	kindDoc      = "doc"
	kindPattern  = "pattern"
	kindMail     = "mail"
	kindTask     = "task"

	scheme   = "folkmoot://"
	markdown = "text/markdown"
	jsonType = "application/json"
)

var (
	contractResource = &sdk.Resource{URI: scheme + kindContract, Name: "contract", Description: "What you may read and write, and what you owe.", MIMEType: markdown}
	docTemplate      = &sdk.ResourceTemplate{URITemplate: scheme + "doc/{+path}", Name: "document", Description: "The sections of a document that you may read.", MIMEType: markdown}
	patternTemplate  = &sdk.ResourceTemplate{URITemplate: scheme + "pattern/{id}", Name: "pattern", Description: "A pattern, with its provenance.", MIMEType: jsonType}
	inboxTemplate    = &sdk.ResourceTemplate{
		URITemplate: scheme + "inbox", Name: "inbox", Description: "The mail that you have yet to acknowledge.", MIMEType: jsonType,
	}
	queueTemplate = &sdk.ResourceTemplate{
		URITemplate: scheme + "queue/{team}", Name: "queue", Description: "A team's pending tasks.", MIMEType: jsonType,
	}
)

// announceResources registers what can be read. Done again, it tells the host that the list has changed.
func (s *session) announceResources() {
	s.server.AddResource(contractResource, s.readResource)
	s.server.AddResourceTemplate(inboxTemplate, s.readResource)
	s.server.AddResourceTemplate(queueTemplate, s.readResource)
	s.server.AddResourceTemplate(docTemplate, s.readResource)
	s.server.AddResourceTemplate(patternTemplate, s.readResource)
}

// resource is what a URI names.
type resource struct{ Kind, Name string }

func (r resource) uri() string {
	if r.Kind == kindPattern {
		return scheme + r.Kind + "/" + strings.ReplaceAll(url.QueryEscape(r.Name), "+", "%20")
	}
	return scheme + r.Kind + (&url.URL{Path: "/" + r.Name}).EscapedPath()
}

func parseURI(uri string) (resource, error) {
	rest, ours := strings.CutPrefix(uri, scheme)
	kind, escaped, _ := strings.Cut(rest, "/")
	name, err := url.PathUnescape(escaped)
	switch named := ours && err == nil && name != ""; {
	case uri == contractResource.URI, named && (kind == kindDoc || kind == kindPattern):
		return resource{kind, name}, nil
	case uri == inboxTemplate.URITemplate:
		return resource{Kind: kindMail}, nil
	case named && kind == queueTemplate.Name:
		return resource{kindTask, name}, nil
	}
	return resource{}, op.Invalid("%.200q is none of %s, %s, %s, %s and %s", uri,
		contractResource.URI, inboxTemplate.URITemplate, queueTemplate.URITemplate, docTemplate.URITemplate, patternTemplate.URITemplate)
}

// read also returns the resource as the server spells it.
func (s *session) read(ctx context.Context, uri string) (r resource, text string, err error) {
	if r, err = parseURI(uri); err != nil {
		return r, "", err
	}
	asJSON := func(operation string, input fields) (resource, string, error) {
		var result json.RawMessage
		err := s.caller.Call(ctx, operation, input, &result)
		return r, string(result), err
	}
	switch r.Kind {
	case kindDoc:
		doc := struct{ Path, Content string }{Path: r.Name}
		err = s.caller.Call(ctx, "doc.read", fields{"path": r.Name}, &doc)
		return resource{kindDoc, doc.Path}, doc.Content, err
	case kindPattern:
		return asJSON("pattern.get", fields{"id": r.Name})
	case kindMail:
		return asJSON("mail.inbox", fields{})
	case kindTask:
		return asJSON("task.list", fields{"team": r.Name, "state": "pending"})
	}
	var contract struct{ Text string }
	err = s.caller.Call(ctx, "contract.show", fields{}, &contract)
	return r, contract.Text, err
}

func (s *session) readResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	uri := request.Params.URI
	_, text, err := s.read(ctx, uri)
	switch refusal := op.AsError(err); {
	case refusal == nil:
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: uri, Text: text}}}, nil
	case refusal.Kind == op.KindNotFound:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: refusal.Message, Data: op.Encode(fields{"uri": uri})}
	}
	return nil, protocolError(err)
}

// listed is a document or a pattern in its list.
type listed struct{ Path, ID, Name, Type string }

// listResources gives the contract, then the documents, then the active patterns. A cursor is KIND:AFTER.
func (s *session) listResources(ctx context.Context, params *sdk.ListResourcesParams) (sdk.Result, error) {
	list := &sdk.ListResourcesResult{Cacheable: private, Resources: []*sdk.Resource{contractResource}}
	kind, after := kindDoc, ""
	if params != nil && params.Cursor != "" {
		kind, after, _ = strings.Cut(params.Cursor, ":")
		list.Resources = []*sdk.Resource{}
	}
	var docs, patterns op.List[listed]
	var err error
	if kind == kindDoc {
		err = s.caller.Call(ctx, "doc.list", fields{"after": after}, &docs)
		after = ""
	} else if kind != kindPattern {
		err = op.Invalid("the cursor must be the nextCursor of an earlier page")
	}
	if err == nil && docs.Next == "" {
		err = s.caller.Call(ctx, "pattern.list", fields{"status": "active", "after": after}, &patterns)
	}
	if err != nil {
		return nil, protocolError(err)
	}
	for _, d := range docs.Items {
		list.Resources = append(list.Resources, &sdk.Resource{URI: resource{kindDoc, d.Path}.uri(), Name: d.Path, MIMEType: markdown})
	}
	for _, p := range patterns.Items {
		list.Resources = append(list.Resources, &sdk.Resource{
			URI: resource{kindPattern, p.ID}.uri(), Name: p.ID, Title: p.Name, Description: fmt.Sprintf("A pattern of type %s.", p.Type), MIMEType: jsonType,
		})
	}
	if docs.Next != "" {
		list.NextCursor = kindDoc + ":" + docs.Next
	} else if patterns.Next != "" {
		list.NextCursor = kindPattern + ":" + patterns.Next
	}
	return list, nil
}

// complete offers the paths, or the ids of active patterns, that go on from what has been typed.
func (s *session) complete(ctx context.Context, request *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	var page op.List[listed]
	var err error
	typed := request.Params.Argument.Value
	switch request.Params.Ref.URI {
	case docTemplate.URITemplate:
		err = s.caller.Call(ctx, "doc.list", fields{"path": typed}, &page)
	case patternTemplate.URITemplate:
		err = s.caller.Call(ctx, "pattern.list", fields{"status": "active", "after": typed}, &page)
	}
	if err != nil {
		return nil, protocolError(err)
	}
	values := []string{}
	for _, item := range page.Items {
		if item.Path != "" || strings.HasPrefix(item.ID, typed) {
			values = append(values, item.Path+item.ID)
		}
	}
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: values, HasMore: page.Next != "" && len(values) == len(page.Items)}}, nil
}
