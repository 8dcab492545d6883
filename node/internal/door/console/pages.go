package console

import (
	"html/template"
	"sync"
)

// page is a file under pages/, which defines "title" and "main".
type page struct {
	pattern string
	// Nav is its name in the navigation, under which the pages after it fall until the next that has one.
	Nav string
	// Kinds are those of the events on which it is drawn again.
	Kinds string
	// template is parsed at first use, so that a start and the command line do not pay for it.
	template func() (*template.Template, error)
}

func newPage(pattern, file, nav, kinds string) *page {
	return &page{pattern, nav, kinds, sync.OnceValues(func() (*template.Template, error) { return parsePage(file) })}
}

// Every page follows the queue, whose length the navigation shows, and its viewer's rights.
const everyPagesKinds = "pattern,conflict,proposal,run,mail,flag,escalation,task,identity,access"

var pages = []*page{
	newPage("/{$}", "inbox", "Decisions", "doc"),
	newPage("/start", "start", "", "contract"),
	newPage("/conflicts", "conflicts", "", ""),
	newPage("/conflicts/{id}", "conflict", "", ""),
	newPage("/proposals", "proposals", "", ""),
	newPage("/proposals/{id}", "proposal", "", "doc"),
	newPage("/runs", "runs", "", ""),
	newPage("/runs/{id}", "run", "", "doc"),
	newPage("/escalations", "escalations", "", ""),
	newPage("/flags", "flags", "", ""),
	newPage("/mail", "mail", "", ""),
	newPage("/memories", "memories", "Memories", ""),
	newPage("/memories/{id}", "memory", "", ""),
	newPage("/search", "search", "", ""),
	newPage("/search/{kind}", "found", "", ""),
	newPage("/library", "library", "Library", ""),
	newPage("/library/{id}", "pattern", "", ""),
	newPage("/trust", "records", "Trust", ""),
	newPage("/trust/{name}", "trust", "", ""),
	newPage("/sessions", "sessions", "Sessions", "session"),
	newPage("/sessions/{session}", "session", "", "session,signal,recommendation,presence,lock,agent"),
	newPage("/agents", "agents", "Agents", "agent,session"),
	newPage("/agents/{session}/{agent}", "agent", "", "agent,session"),
	newPage("/work", "work", "Tasks and locks", "presence,lock"),
	newPage("/work/{team}", "team", "", "presence"),
	newPage("/documents", "documents", "Documents", "doc,contract"),
	newPage("/documents/{path...}", "document", "", "doc,contract"),
	newPage("/contract", "contract", "Contract", "contract"),
	newPage("/contract/edit", "contract-edit", "", ""),
	newPage("/contract/preview", "contract-preview", "", ""),
	newPage("/subjects", "subjects", "Subjects", ""),
	newPage("/subjects/about", "subject", "", ""),
	newPage("/subjects/erase", "erase", "", ""),
	newPage("/emergencies", "emergencies", "", ""),
	newPage("/erasures", "erasures", "", ""),
	newPage("/erasures/{id}", "erasure", "", ""),
	newPage("/identities", "identities", "Identities", ""),
	newPage("/audit", "audit", "Audit trail", ""),
	newPage("/audit/verify", "verify", "", ""),
	membersPage,
}

var (
	signInPage  = newPage("", "sign-in", "", "")
	confirmPage = newPage("", "confirm", "", "")
	failurePage = newPage("", "failure", "", "")
	missingPage = newPage("", "missing", "", "")
)

// parsePage joins a page's file to the layout and to the parts that pages share.
func parsePage(name string) (*template.Template, error) {
	return template.New("layout.html").Funcs(funcs).ParseFS(files, "pages/layout.html", "pages/*.part.html", "pages/"+name+".html")
}
