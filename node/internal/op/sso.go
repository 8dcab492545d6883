package op

import (
	"context"
	"strings"
	"time"
)

// A sign-in lasts so long at most, and at the console only while the person is not idle.
const (
	SignInLimit      = 12 * time.Hour
	ConsoleIdleLimit = 15 * time.Minute
)

// SSOTokenPrefix starts each token that single sign-on gives out.
const SSOTokenPrefix = "fm_sso_"

// SSO signs people in at the OpenID Connect issuer that the operator has named.
// A member keeps nothing between Start and Finish, so the two may run on different members.
type SSO interface {
	// Issuer returns the issuer's URL.
	Issuer() string
	// Probe reports why nobody could sign in now.
	Probe(ctx context.Context) error
	// Start begins a sign-in. The issuer will send the browser to redirectURI, with a state that ends in suffix.
	Start(ctx context.Context, redirectURI, suffix string) (SSOAttempt, error)
	// Finish returns a token for the person whom the issuer vouches for. It records a refusal.
	// A token that is asked for at the console's door opens no other.
	Finish(ctx context.Context, answer SSOAnswer, from Origin) (token string, err error)
}

// SSOAttempt is a sign-in that has begun.
type SSOAttempt struct {
	URL         string `json:"url"` // for the person's browser
	State       string `json:"state"`
	RedirectURI string `json:"redirect_uri"`
	// Secret stays with the browser or the terminal that began it. The issuer's code is useless without it.
	Secret string `json:"secret"`
}

// SSOAnswer is an attempt, with the code or the error that the issuer sent back.
type SSOAnswer struct {
	SSOAttempt
	Code  string `json:"code"`
	Error string `json:"error"`
}

// UnknownPerson refuses someone whom the issuer knows, and no steward has added.
type UnknownPerson struct{ Sub string }

func (u *UnknownPerson) Error() string {
	return "the issuer knows you, but no identity here is yours; ask a human steward to add one whose sso is your sub: " + u.Sub
}

// IssuerErrorCode returns an error code of OAuth, and no other text, since anyone can put one in a link.
func IssuerErrorCode(text string) string {
	if text == "" || len(text) > 40 || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return "no reason given"
	}
	return text
}
