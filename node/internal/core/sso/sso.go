// Package sso signs people in by OpenID Connect: the code flow with PKCE, state and nonce.
//
// It only learns who the person is at the issuer. Package identity decides whether they may enter, and with what rights.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
)

// freshLogin is how lately a person must have proved who they are to the issuer, under the hipaa profile.
const freshLogin = 15 * time.Minute

// Path is the engine, as far as a sign-in needs it.
type Path interface {
	op.Path
	// RefuseSignIn records a failed sign-in by the named identity, if it is known, and slows one that keeps failing.
	RefuseSignIn(ctx context.Context, name string, from op.Origin, why string)
}

// Client is a member as a client of the issuer. It implements op.SSO.
type Client struct {
	config    Config
	path      Path
	exchanges chan struct{}  // has an element for each that is under way
	warnings  rate.Sometimes // since anyone can cause one
}

// Attach must be called before the doors open.
func (c *Client) Attach(path Path) { c.path = path }

// Issuer implements op.SSO.
func (c *Client) Issuer() string { return c.config.Issuer }

// derive returns one of an attempt's values. They all follow from its secret, so no member has to remember them.
func derive(secret, purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// Start implements op.SSO.
func (c *Client) Start(ctx context.Context, redirectURI, suffix string) (attempt op.SSOAttempt, err error) {
	err = c.withIssuer(ctx, func(_ context.Context, at issuer) error {
		secret := rand.Text()
		options := []oauth2.AuthCodeOption{oidc.Nonce(derive(secret, "nonce")), oauth2.S256ChallengeOption(derive(secret, "verifier"))}
		if c.path.Member().Hipaa.Load() { // or the issuer's own session would undo the sign-out of an idle screen
			options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
		}
		at.oauth.RedirectURL = redirectURI
		attempt = op.SSOAttempt{State: derive(secret, "state") + suffix, RedirectURI: redirectURI, Secret: secret}
		attempt.URL = at.oauth.AuthCodeURL(attempt.State, options...)
		return nil
	})
	if err != nil {
		c.warnings.Do(func() { c.config.Log.Warn("single sign-on cannot start", "error", err) })
		return attempt, op.Unavailable("single sign-on does not work now, but tokens do: %v", err)
	}
	return attempt, nil
}

// Finish implements op.SSO.
func (c *Client) Finish(ctx context.Context, answer op.SSOAnswer, from op.Origin) (string, error) {
	sub, err := c.verify(ctx, answer)
	if err != nil {
		c.path.RefuseSignIn(ctx, "", from, "sso: "+err.Error())
		return "", op.Unauthenticated("you are not signed in: %v", err)
	}
	person := identity.Vouched{Issuer: c.Issuer(), Sub: sub, Console: from.Door == op.DoorConsole}
	result, err := op.DoOne(ctx, c.path, op.Server, identity.Admitting(person))
	if err != nil {
		return "", err
	}
	var admission identity.Admission
	if err := json.Unmarshal(result, &admission); err != nil {
		return "", err
	}
	if admission.Refusal == "" {
		_, err := c.path.SignIn(ctx, admission.Token, from) // which records it
		return admission.Token, err
	}
	c.path.RefuseSignIn(ctx, admission.Name, from, fmt.Sprintf("sso: %s; sub: %s", admission.Refusal, sub))
	if admission.Unknown {
		return "", &op.UnknownPerson{Sub: sub}
	}
	return "", op.Unauthenticated("you are not signed in: %s", admission.Refusal)
}

// verify exchanges the issuer's code for an ID token, and returns whom that names.
func (c *Client) verify(ctx context.Context, answer op.SSOAnswer) (sub string, err error) {
	switch {
	case answer.Secret == "" || !strings.HasPrefix(answer.State, derive(answer.Secret, "state")):
		return "", errors.New("this sign-in was not begun here, or was used, or took too long; start again")
	case answer.Error != "" || answer.Code == "":
		return "", fmt.Errorf("the issuer refused (%s); start again, or ask whoever runs it", op.IssuerErrorCode(answer.Error))
	}
	err = c.withIssuer(ctx, func(ctx context.Context, at issuer) error {
		at.oauth.RedirectURL = answer.RedirectURI
		granted, err := at.oauth.Exchange(ctx, answer.Code, oauth2.VerifierOption(derive(answer.Secret, "verifier")))
		if err != nil {
			return exchangeFailure(err)
		}
		raw, _ := granted.Extra("id_token").(string)
		token, err := at.provider.VerifierContext(ctx, &oidc.Config{ClientID: c.config.ClientID, Now: c.config.Now}).Verify(ctx, raw)
		if err == nil {
			sub, err = token.Subject, c.checkClaims(token, derive(answer.Secret, "nonce"))
		}
		if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
			return errors.New("the issuer's ID token has expired; start again, and if it repeats compare the member's clock with the issuer's")
		}
		if err != nil {
			return fmt.Errorf("the issuer's ID token is not valid (%.300s); tell the operator", strings.TrimPrefix(err.Error(), "oidc: "))
		}
		return nil
	})
	return sub, err
}

// checkClaims checks what go-oidc leaves to its caller.
func (c *Client) checkClaims(token *oidc.IDToken, nonce string) error {
	var claims struct {
		Party    string  `json:"azp"`
		AuthTime float64 `json:"auth_time"`
	}
	switch err := token.Claims(&claims); {
	case err != nil:
		return err
	case token.Nonce != nonce:
		return errors.New("its nonce is that of another sign-in")
	case cmp.Or(claims.Party, token.Audience[0]) != c.config.ClientID || claims.Party == "" && len(token.Audience) > 1:
		return errors.New("it was issued to another client")
	case !identity.IsSub(token.Subject):
		return errors.New("its sub is not 1 to 255 ASCII characters")
	case c.path.Member().Hipaa.Load() && claims.AuthTime != 0 && c.config.Now().Sub(time.Unix(int64(claims.AuthTime), 0)) > freshLogin:
		return errors.New("the issuer did not ask you to sign in afresh, as the hipaa profile needs")
	}
	return nil
}

// exchangeFailure repeats nothing of the issuer's answer but its error code, since the rest may quote the request.
func exchangeFailure(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !ok:
		return unreachable(err)
	case refusal.ErrorCode == "invalid_grant":
		return errors.New("the issuer refused the code, which has been used, has expired or is from another sign-in; start again")
	}
	return fmt.Errorf("the issuer refused this member (HTTP %d, %s); the operator should check --oidc-client-id and --oidc-secret-file",
		refusal.Response.StatusCode, op.IssuerErrorCode(refusal.ErrorCode))
}
