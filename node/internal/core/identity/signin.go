package identity

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// maxSignIns is for each person. The one that would end first makes room for a new one.
const maxSignIns = 20

// signIn is what single sign-on gives a person: a token that expires, beside their own.
type signIn struct {
	Name       string `json:"name"`
	Account    uint64 `json:"account"` // the identity's number, which unlike its name is never used again
	Number     uint64 `json:"number"`
	Generation uint64 `json:"generation"` // of the person's own token, whose rotation ends this too
	TokenHash  string `json:"token_hash"`
	Console    bool   `json:"console"`
	// Ends is before Limit for the console, where activity moves it.
	Ends  op.Instant `json:"ends"`
	Limit op.Instant `json:"limit"`
}

var (
	signIns        = table.New[signIn]("identity.signin")
	signInNumbers  = table.Counter("identity.signin")
	signInsByToken = table.NewIndex(signIns, "token", func(s signIn) []string { return []string{s.TokenHash} })
)

func init() {
	table.Declare(signIns, table.Spec[signIn]{
		Deadline: func(s signIn) op.Instant { return s.Ends },
		Timeout:  func(tx *op.Tx, s *signIn) { s.end(tx) },
		Export:   table.Export{Never: "sign-ins are secrets of one cluster"},
	})
}

func signInPrefix(account uint64) string { return strconv.FormatUint(account, 10) + "/" }

func signInKey(account, number uint64) string {
	return signInPrefix(account) + strconv.FormatUint(number, 10)
}

func (s signIn) key() string { return signInKey(s.Account, s.Number) }

// end also reaches the connections and the waiting calls that use it.
func (s signIn) end(tx *op.Tx) {
	signIns.Delete(tx, s.key())
	tx.Emit(revokedTopic, nil)
	tx.EmitToAll(RightsTopic(s.Name))
}

// renew stores the sign-in as in use now.
func (s signIn) renew(tx *op.Tx) {
	if s.Ends = s.Limit; s.Console {
		s.Ends = min(s.Limit, tx.Now().Add(op.ConsoleIdleLimit))
	}
	signIns.Put(tx, s.key(), s)
}

func (a account) signIns(tx *op.Tx) (all []signIn) {
	for _, s := range signIns.Scan(tx, table.Prefix(signInPrefix(a.Number))) {
		all = append(all, s)
	}
	return all
}

func (a account) endSignIns(tx *op.Tx) {
	for _, s := range a.signIns(tx) {
		s.end(tx)
	}
}

func beginSignIn(tx *op.Tx, a account, console bool) (token string) {
	if all := a.signIns(tx); len(all) >= maxSignIns {
		slices.MinFunc(all, func(x, y signIn) int { return cmp.Or(cmp.Compare(x.Ends, y.Ends), cmp.Compare(x.Number, y.Number)) }).end(tx)
	}
	token = op.SSOTokenPrefix + rand.Text()
	s := signIn{
		Name: a.Name, Account: a.Number, Number: signInNumbers.Next(tx), Generation: a.Generation,
		TokenHash: hash(token), Console: console, Limit: tx.Now().Add(op.SignInLimit),
	}
	if a.Ends != op.Never {
		s.Limit = min(s.Limit, a.Ends)
	}
	s.renew(tx)
	return token
}

// liveSignIn returns an account's sign-in, unless it has ended.
func liveSignIn(tx *op.Tx, account, number uint64) (signIn, bool) {
	s, ok := signIns.Peek(tx, signInKey(account, number))
	return s, ok && s.Ends > tx.Now()
}

// signInHolder is Holder for a token from single sign-on.
func signInHolder(tx *op.Tx, token string, from op.Origin) (who op.Principal, ok bool) {
	key, _ := signInsByToken.Lookup(tx, hash(token))
	s, found := signIns.Get(tx, key)
	if who = from.Anonymous(); !found {
		return who, false
	}
	who.Name, who.Generation, who.SignIn = s.Name, s.Generation, s.Number
	_, err := Resolve(tx, who, Policy{})
	return who, err == nil && (!s.Console || from.Door == op.DoorConsole)
}

// onOwnSignIn makes the handler of an operation that acts on the sign-in by which it is called.
func onOwnSignIn(act func(signIn, *op.Tx)) func(*op.Tx, op.None) (op.None, error) {
	return func(tx *op.Tx, _ op.None) (op.None, error) {
		tx.About("identity", tx.Caller.Name)
		s, ok := liveSignIn(tx, tx.Caller.Number, tx.Caller.SignIn)
		if !ok {
			return op.None{}, op.Invalid("this token is not from single sign-on; identity.rotate ends it")
		}
		act(s, tx)
		return op.None{}, nil
	}
}

var endSignInOp = op.Write(op.Spec{
	Name: "sso.end",
	Help: "End the single sign-on whose token you call with, as `folkmoot logout` does.",
	Tier: tiers.Observer, Human: true, OpenTo: op.AnyIdentity, WhenFull: true, Resource: "identity",
}, onOwnSignIn(signIn.end))

// renewSignInOp is how the console says that the person is not idle.
var renewSignInOp = op.Write(op.Spec{
	Name: "console.renew",
	Tier: tiers.Observer, OpenTo: op.Auditors, WhenFull: true, Unlisted: true,
}, onOwnSignIn(signIn.renew))
