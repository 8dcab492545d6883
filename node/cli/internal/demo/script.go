package demo

// What the scripted team says. The demo prints it only as the server gives it back.

const (
	sessionName = "pr_42"
	changeKey   = "change"
	findingsKey = "pr_42/findings"
	doneSignal  = "analysis_complete"
	question    = "why are orders slow to load, and is the query safe"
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
}

var (
	pullRequest = change{"Add order history to the customer API", []changedFile{
		{"api/orders.py", 180}, {"models/order.py", 150}, {"tests/test_orders.py", 120},
	}}
	securityFinding    = finding{"high", "missing input validation", "api/orders.py:42"}
	performanceFinding = finding{"medium", "an N+1 query", "models/order.py:88"}

	lessons = map[finding]string{
		securityFinding:    "The orders endpoint passed customer_id to a query unchecked (api/orders.py:42).",
		performanceFinding: "Order history is slow because of an N+1 query: 50 orders take 51 queries (models/order.py:88).",
	}
)

func securityAdvice() fields {
	return fields{
		"session": sessionName, "suggestion": "Validate each order's input as it is loaded", "confidence": 0.9,
		"reasoning": "customer_id and the page size reach a query unchecked.",
		"interests": []string{"security"}, "harms": []string{"performance"}, "sources": []string{securityFinding.Where},
	}
}

func performanceAdvice() fields {
	return fields{
		"session": sessionName, "suggestion": "Load all orders in one query, with no check for each", "confidence": 0.85,
		"reasoning": "A page of 50 orders takes 51 queries.",
		"interests": []string{"performance"}, "harms": []string{"security"}, "sources": []string{performanceFinding.Where},
	}
}

func proposal(conflictID string) fields {
	return fields{
		"id": conflictID, "suggestion": "Eager Loading with Boundary Validation", "confidence": 0.88,
		"reasoning": "Validating once, at the API boundary, makes it safe to load related rows in one query, so one change settles both findings.",
		"serves":    []string{"security", "performance"},
	}
}

// trial is what an agent has seen of the proposal.
type trial struct{ interest, source, measurement string }

var (
	leadsOpinion = trial{"security", "reading the change", "looks right"}
	scan         = trial{"security", "injection scan", "0 findings"}
	benchmark    = trial{"performance", "benchmark", "2 queries in place of 51"}
)

func verdict(patternID string) fields {
	return fields{"verdict": "approve_with_changes", "pattern": patternID}
}
