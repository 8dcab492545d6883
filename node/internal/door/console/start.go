package console

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"folkmoot/node/internal/door/mcp/hosts"
	"folkmoot/node/internal/op"
)

// This file has the steps that set a new node up. Each leaves something in the session for its next page.

// newAgent is an agent whose settings the person has yet to save. They have its token, which the cluster does not keep.
type newAgent struct {
	Name    string
	Host    hosts.Host
	Snippet string
	Secure  bool
}

// Hosts returns the MCP hosts that there are settings for.
func (*visit) Hosts() map[string]hosts.Host { return hosts.All }

func (v *visit) firstIdentities() (object, error) { return v.Try("identity.list", "limit", 50) }

// IsNew reports whether the cluster has only a few identities, and no agent among them.
func (v *visit) IsNew() (bool, error) {
	list, err := v.firstIdentities()
	return list["next"] == "" && where(list["items"], "kind", "agent") == nil, err
}

// Agents returns a few identities that are agents, if this person may list them.
func (v *visit) Agents() ([]any, error) {
	list, err := v.firstIdentities()
	agents := where(list["items"], "kind", "agent")
	return agents[:min(len(agents), 5)], err
}

// Unsaved returns the agents whose settings this session still has to show.
func (v *visit) Unsaved() (agents []newAgent) {
	v.sessions.use(v.r, func(s *session, _ time.Duration) { agents = slices.Clone(s.unsaved) })
	return agents
}

// addAgent is identity.add, as `folkmoot mcp config --http` calls it.
func (c *console) addAgent(v *visit) {
	const operation = "identity.add"
	form, input := v.entered(), object{}
	host, known := hosts.All[form.Get("host")]
	form.Del("host")
	err := v.addForm(input, operation, form)
	if !known {
		err = op.Invalid("there is no such host; use %s", hosts.Names())
	}
	var added object
	if err == nil {
		added, err = v.submit(operation, input)
	}
	agent, token := newAgent{Name: text(added["name"]), Host: host, Secure: isSecure(v.r)}, text(added["token"])
	if err == nil {
		endpoint := url.URL{Scheme: "http", Host: v.r.Host, Path: "/mcp"}
		if agent.Secure {
			endpoint.Scheme = "https"
		}
		agent.Snippet, err = host.ByURL(endpoint.String(), token)
	}
	if err != nil {
		v.showForm(failureOf(err))
		return
	}
	n := noticeOf(c.path.Member().Catalog.Row(operation), input, added)
	n.Secret = ""
	c.sessions.use(v.r, func(s *session, _ time.Duration) {
		if token != "" {
			s.unsaved = append(s.unsaved, agent)
		} else if slices.ContainsFunc(s.unsaved, func(a newAgent) bool { return a.Name == agent.Name }) {
			return // the form was sent twice, and the first answer had the token
		}
		s.notices = append(s.notices, n)
	})
	v.goBack()
}

func (c *console) forgetSaved(v *visit) {
	c.sessions.use(v.r, func(s *session, _ time.Duration) {
		s.unsaved = slices.DeleteFunc(s.unsaved, func(a newAgent) bool { return a.Name == v.r.PostForm.Get("name") })
	})
	v.goBack()
}

// Draft returns the contract that this session last asked to preview.
func (v *visit) Draft() (draft string) {
	v.sessions.use(v.r, func(s *session, _ time.Duration) { draft = s.draft })
	return draft
}

// keepDraft takes a contract that passes a dry run to its preview. It is too long to go in that page's URL.
func (c *console) keepDraft(v *visit) {
	draft := v.entered().Get("content")
	if _, err := v.Call("contract.apply", "content", draft, "dry_run", true); err != nil {
		v.showForm(failureOf(err))
		return
	}
	c.sessions.use(v.r, func(s *session, _ time.Duration) { s.draft = draft })
	http.Redirect(v.w, v.r, v.r.URL.Path, http.StatusSeeOther)
}
