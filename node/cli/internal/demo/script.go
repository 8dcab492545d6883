package demo

// What the scripted team says. The demo prints it only as the server gives it back.

const (
	sessionName = "pr_42"
	changeKey   = "change"
	findingsKey = "pr_42/findings"
	doneSignal  = "analysis_complete"
)

type change struct {
	Title string        `json:"title"`
	Files []changedFile `json:"files"`
}

type changedFile struct {
	Path  string `json:"path"`
	Lines int    `json:"lines"`
}

type finding struct {
	Severity string `json:"severity"`
	Issue    string `json:"issue"`
	Where    string `json:"where"`
	Fix      string `json:"fix"`
}

var (
	pullRequest = change{"Add order history to the customer API", []changedFile{
		{"api/orders.py", 180}, {"models/order.py", 150}, {"tests/test_orders.py", 120},
	}}
	securityFinding = finding{
		"high", "missing input validation", "api/orders.py:42", "check customer_id and page size before they reach a query",
	}
	performanceFinding = finding{
		"medium", "an N+1 query", "models/order.py:88", "load the items of all orders in one query",
	}
)

func proposal(findings []finding) fields {
	return fields{
		"type": "optimization", "name": "Eager Loading with Boundary Validation", "confidence": 0.88,
		"reasoning": "Validating once, at the API boundary, makes it safe to load related rows in one query, so one change settles both findings.",
		"interests": []string{"security", "performance"},
		"context":   fields{"session": sessionName, "findings": findings},
	}
}

func verdict(patternID string) fields {
	return fields{"verdict": "approve_with_changes", "pattern": patternID}
}
