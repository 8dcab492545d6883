package ft

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// definition is an index as it is stored: the words that made it, with those that FT.ALTER added.
type definition struct {
	DB      int        `json:"db"`
	Name    string     `json:"name"`
	Creator string     `json:"creator"`
	Words   []string   `json:"words"`
	Added   [][]string `json:"added,omitempty"`

	schema *schema
}

// Prepare implements table.Preparer.
func (d *definition) Prepare() (err error) {
	d.schema, err = parseSchema(d.Words, d.Added...)
	return err
}

// address is the key of an index or an alias. Each database has its own.
func address(db int, name string) string { return strconv.Itoa(db) + "/" + name }

func (d definition) address() string { return address(d.DB, d.Name) }

var (
	definitions = table.New[definition]("ft.index")
	// redefinitions counts the changes of definitions.
	redefinitions = table.Counter("ft.index")
)

func init() {
	table.Declare(definitions, table.Spec[definition]{
		Key:             definition.address,
		Author:          func(d definition) string { return d.Creator },
		Labels:          prefixLabels,
		Changed:         func(tx *op.Tx, _, _ *definition) { redefinitions.Next(tx) },
		IgnoresReplaced: true,
		Import: func(tx *op.Tx, d *definition) error {
			return cmp.Or(checkNew(tx, definitions, maxIndexes, d.DB, d.Name), d.Prepare())
		},
	})
	live.DeclareFamily(live.Family{Table: keyTable, Keys: keyspace.Paths, Changed: keyspace.TouchedPaths, Defined: allDefined, Version: version})
}

var keyTable = keyspace.Whole("").Table

// prefixLabels makes a definition as private as a key named by its prefix, which may say whom the index is about.
func prefixLabels(d definition) (labels []op.Label) {
	if d.schema == nil && d.Prepare() != nil {
		return nil
	}
	for _, prefix := range d.schema.prefixes {
		if prefix != "" {
			labels = append(labels, op.KeyLabel(prefix))
		}
	}
	return labels
}

func version(tx *op.Tx) any {
	type state struct {
		redefinitions uint64
		layout        [redisproto.Databases]uint64
	}
	if n := redefinitions.Last(tx); n > 0 {
		return state{n, keyspace.Layout(tx)}
	}
	return nil
}

func allDefined(tx *op.Tx) (all []live.Definition) {
	for key := range definitions.Keys(tx, table.All) {
		if d, found := definitions.Peek(tx, key); found {
			all = append(all, d.live(tx))
		}
	}
	return all
}

func (d definition) live(tx *op.Tx) live.Definition {
	db, prefixes := keyspace.Numbered(tx, d.DB), d.schema.outerPrefixes()
	for i, prefix := range prefixes {
		prefixes[i] = db.Path(prefix)
	}
	return live.Definition{ID: db.Path(d.schema.digest), Prefixes: prefixes, Read: d.schema.documentsAt}
}

// readable returns the test of which documents the caller may read, or nil if that is all of them.
func (d definition) readable(tx *op.Tx) search.Readable {
	mayRead := keyspace.Numbered(tx, d.DB).Readable(d.schema.outerPrefixes())
	if mayRead == nil {
		return nil
	}
	return func(ref table.Ref, data any) bool { return mayRead(ref.Key, data.(*keyData).ownership) }
}

// find returns the index that has a name or an alias, in the selected database.
func find(tx *op.Tx, name []byte) (definition, error) {
	key := address(tx.Call.DB, string(name))
	if a, found := aliases.Peek(tx, key); found {
		key = address(a.DB, a.Index)
	}
	d, found := definitions.Peek(tx, key)
	if !found {
		return d, errNoIndex(name)
	}
	return d, nil
}

// findOwn is find for a command that changes the index.
func findOwn(tx *op.Tx, name []byte) (definition, error) {
	d, err := find(tx, name)
	if err != nil {
		return d, err
	}
	if tx.Touch("index", d.Name); !d.mayChange(tx) {
		return d, op.Denied("the index %s is %s's, so %s needs a steward", d.Name, d.Creator, strings.ToUpper(tx.Call.Row.Name))
	}
	return d, nil
}

func (d definition) mayChange(tx *op.Tx) bool {
	return tx.Caller.SameAuthor(d.Creator) || tx.Caller.Tier >= tiers.Steward
}

var errExists = redisError("Index already exists")

// checkNew judges the name of a new index or alias, and whether its table has room.
func checkNew(tx *op.Tx, of table.Untyped, most, db int, name string) error {
	switch {
	case definitions.Has(tx, address(db, name)):
		return errExists
	case aliases.Has(tx, address(db, name)):
		return redisError("Alias already exists")
	case name == "" || len(name) > maxNameBytes || !utf8.ValidString(name):
		return op.Invalid("the name of an index or an alias must be UTF-8, of 1 to %d bytes", maxNameBytes)
	case of.Count(tx, table.All) >= most:
		return op.TooLarge("a cluster may have at most %d indexes and %d aliases; drop one first", maxIndexes, maxAliases)
	}
	_, err := redisproto.Database(int64(db))
	return err
}

func create(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := checkNew(tx, definitions, maxIndexes, tx.Call.DB, string(args[0])); err != nil {
		return nil, err
	}
	tx.Touch("index", string(args[0]))
	return reply.OK, store(tx, definition{DB: tx.Call.DB, Name: string(args[0]), Creator: tx.Caller.Name, Words: textsOf(args[1:])})
}

func store(tx *op.Tx, d definition) error {
	if err := d.Prepare(); err != nil {
		return err
	}
	definitions.Put(tx, d.address(), d)
	return nil
}

func alter(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	d, err := findOwn(tx, args[0])
	if err != nil {
		return nil, err
	}
	a := &Arguments{Rest: textsOf(args[1:])}
	if a.Skip("skipinitialscan") {
		return nil, errSkipInitialScan
	}
	if !a.Skip("schema") || !a.Skip("add") || !a.More() {
		return nil, op.Invalid("FT.ALTER takes an index, SCHEMA ADD, and the new fields")
	}
	d.Added = append(slices.Clip(d.Added), a.Rest)
	return reply.OK, store(tx, d)
}

func list(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	names := reply.Set{}
	for _, d := range inDatabase(tx, tx.Call.DB) {
		names = append(names, reply.Text(d.Name))
	}
	return names, nil
}

// inDatabase returns the indexes that the caller may read.
func inDatabase(tx *op.Tx, db int) (all []definition) {
	for key := range definitions.Keys(tx, table.Prefix(address(db, ""))) {
		if definitions.MayRead(tx, key) {
			d, _ := definitions.Peek(tx, key)
			all = append(all, d)
		}
	}
	return all
}
