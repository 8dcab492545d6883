package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/schema"
)

type object = map[string]any

// openAPI answers with a document that it makes once, when first asked.
func (s *Server) openAPI() http.HandlerFunc {
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(describeAPI(s.path.Member())) })
	return func(w http.ResponseWriter, _ *http.Request) {
		if body, err := document(); err != nil {
			Refuse(w, err)
		} else {
			Send(w, http.StatusOK, jsonType, body)
		}
	}
}

func describeAPI(member *op.Member) object {
	paths := object{"/v1/events": object{"get": describeStream()}}
	for _, row := range member.Catalog.Rows {
		if row.Native != nil {
			paths["/v1/"+row.Name] = object{"post": describeOperation(row)}
		}
	}
	errors, kinds := object{}, []op.Kind{}
	for _, info := range op.Kinds {
		kinds = append(kinds, info.Kind)
		errors[string(info.Kind)] = object{"description": info.Meaning, "content": content(jsonType, reference("schemas", "Error"))}
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title": "Folkmoot", "version": member.Version,
			"description": `Any member takes any request. A duration is "90s", "24h", "7d" or a number of seconds.`,
		},
		"paths":    paths,
		"security": []object{{"token": []string{}}},
		"components": object{
			"securitySchemes": object{"token": object{
				"type": "http", "scheme": "bearer",
				"description": "A token from identity.add. A caller on loopback needs none while the policy allows that.",
			}},
			"responses": errors,
			"schemas": object{"Error": object{
				"type": "object", "required": []string{"error"},
				"properties": object{"error": object{
					"type": "object", "required": []string{"kind", "message"},
					"properties": object{"kind": object{"type": "string", "enum": kinds}, "message": object{"type": "string"}},
				}},
			}},
		},
	}
}

func describeOperation(row *op.Row) object {
	group, _, _ := strings.Cut(row.Name, ".")
	need, input := fmt.Sprintf("Needs the %s tier.", row.Tier), schema.Input(row)
	if row.Human {
		need = fmt.Sprintf("Needs a human with the %s tier.", row.Tier)
	}
	return object{
		"operationId": strings.ReplaceAll(row.Name, ".", "_"), "tags": []string{group},
		"summary": row.Help, "description": need,
		"x-tier": row.Tier, "x-human": row.Human, "x-writes": row.Writes,
		"requestBody": object{"required": len(input.Required) > 0, "content": content(jsonType, input)},
		"responses":   responses("The result.", content(jsonType, schema.Output(row))),
	}
}

func describeStream() object {
	text := object{"type": "string"}
	return object{
		"operationId": "event_stream", "tags": []string{"event"},
		"summary":     "Follow event.list as server-sent events.",
		"description": "Needs the observer tier.",
		"parameters": []object{
			{"name": "kinds", "in": "query", "schema": text, "description": "only these kinds, with commas between them (default all)"},
			{"name": "after", "in": "query", "schema": text, "description": "a cursor (default now)"},
			{"name": "Last-Event-ID", "in": "header", "schema": text, "description": "a cursor, which overrides after"},
		},
		"responses": responses("The events ready, change, reset and end.", content(streamType, text)),
	}
}

func responses(description string, content object) object {
	all := object{"200": object{"description": description, "content": content}}
	for _, info := range op.Kinds {
		all[strconv.Itoa(info.HTTPStatus)] = reference("responses", string(info.Kind))
	}
	return all
}

func content(mediaType string, schema any) object { return object{mediaType: object{"schema": schema}} }

func reference(section, name string) object {
	return object{"$ref": "#/components/" + section + "/" + name}
}
