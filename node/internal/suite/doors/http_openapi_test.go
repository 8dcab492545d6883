package doors_test

import (
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/nodetest"
)

func TestOpenAPIIsValidAndHasEveryOperation(t *testing.T) {
	t.Parallel()
	document, err := openapi3.NewLoader().LoadFromData([]byte(ask(t, nodetest.Start(t), "GET /openapi.json", "").body))
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range catalog.New(resp.Feature).Rows {
		path := document.Paths.Value("/v1/" + row.Name)
		if (path != nil) != (row.Native != nil) || path != nil && !strings.Contains(path.Post.Description, row.Tier.String()) {
			t.Errorf("%s is described as %+v", row.Name, path)
		}
	}

	stage := document.Paths.Value("/v1/pattern.stage").Post.RequestBody.Value.Content.Get(`application/json`).Schema.Value
	for field, wrong := range map[string]any{"": nil, "confidence": 1.5, "name": 1.0, "ttl": true, "colour": "red"} {
		input := map[string]any{"type": "t", "name": "n", "reasoning": "r", "confidence": 0.5, "ttl": "1h"}
		if field != "" {
			input[field] = wrong
		}
		if err := stage.VisitJSON(input); (err == nil) != (field == "") {
			t.Errorf("the schema judges %v as: %v", input, err)
		}
	}
}
