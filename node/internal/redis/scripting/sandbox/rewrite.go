package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// rewriter sends all that allocates or stores through the hooks. It also avoids
// the forms that gopher-lua compiles wrongly, such as "a, b = b, a".
type rewriter struct {
	depth int
	err   error
}

// descend reports whether there is room for another level. If so, the caller must ascend.
func (r *rewriter) descend() bool {
	if r.depth == MaxNesting {
		r.err = tooMuchSource(MaxNesting, "levels of nesting")
		return false
	}
	r.depth++
	return true
}

func (r *rewriter) ascend() { r.depth-- }

func (r *rewriter) block(stmts []ast.Stmt) (out []ast.Stmt) {
	if !r.descend() {
		return nil
	}
	defer r.ascend()
	for _, stmt := range stmts {
		// Only "local function f" has a last line. Its f is in scope inside it.
		if s, ok := stmt.(*ast.LocalAssignStmt); ok && s.LastLine() != 0 {
			out = append(out, at(s, &ast.LocalAssignStmt{Names: s.Names}))
			stmt = at(s, &ast.AssignStmt{Lhs: []ast.Expr{name(s, s.Names[0])}, Rhs: s.Exprs})
		}
		out = append(out, r.stmt(stmt))
	}
	return out
}

func (r *rewriter) stmt(stmt ast.Stmt) ast.Stmt {
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		return r.assign(s, s.Lhs, s.Rhs)
	case *ast.FuncDefStmt:
		target := s.Name.Func
		if target == nil {
			target = at(s, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: at(s, &ast.StringExpr{Value: s.Name.Method})})
			s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
		}
		return r.assign(s, []ast.Expr{target}, []ast.Expr{s.Func})
	case *ast.LocalAssignStmt:
		r.exprs(s.Exprs)
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = r.expr(s.Condition), r.block(s.Then), r.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step, s.Stmts = r.bound(s.Init), r.bound(s.Limit), r.bound(s.Step), r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.exprs(s.Exprs)
		for len(s.Exprs) < 3 && !spreads(s.Exprs[len(s.Exprs)-1]) { // or the loop starts from a stale register
			s.Exprs = append(s.Exprs, at(s, &ast.NilExpr{}))
		}
		s.Stmts = r.block(s.Stmts)
	case *ast.ReturnStmt:
		r.exprs(s.Exprs)
	case *ast.GotoStmt, *ast.LabelStmt:
		r.err = errors.New("Lua 5.1 has no goto") //nolint:staticcheck // a proper noun
	}
	return stmt
}

// assign works out every operand into a hidden local, and only then stores.
func (r *rewriter) assign(s ast.Stmt, targets, values []ast.Expr) ast.Stmt {
	r.exprs(values)
	if field, ok := targets[0].(*ast.AttrGetExpr); ok && len(targets) == 1 && len(values) == 1 {
		return at(s, &ast.FuncCallStmt{Expr: hook(s, hookSet, r.expr(field.Object), r.expr(field.Key), values[0])})
	}
	places, results := at(s, &ast.LocalAssignStmt{}), at(s, &ast.LocalAssignStmt{Exprs: values})
	var stores []ast.Stmt
	for i, target := range targets {
		value := name(s, fmt.Sprintf("(value %d)", i))
		results.Names = append(results.Names, value.Value)
		field, ok := target.(*ast.AttrGetExpr)
		if !ok {
			stores = append(stores, at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}}))
			continue
		}
		object, key := name(s, fmt.Sprintf("(object %d)", i)), name(s, fmt.Sprintf("(key %d)", i))
		places.Names = append(places.Names, object.Value, key.Value)
		places.Exprs = append(places.Exprs, r.expr(field.Object), single(r.expr(field.Key)))
		stores = append(stores, at(s, &ast.FuncCallStmt{Expr: hook(s, hookSet, object, key, value)}))
	}
	slices.Reverse(stores)
	return at(s, &ast.DoBlockStmt{Stmts: append([]ast.Stmt{places, results}, stores...)})
}

func (r *rewriter) bound(e ast.Expr) ast.Expr {
	switch e.(type) {
	case nil, *ast.NumberExpr, *ast.UnaryLenOpExpr, *ast.ArithmeticOpExpr:
		return r.expr(e)
	}
	return hook(e, hookNumber, r.expr(e))
}

func (r *rewriter) exprs(list []ast.Expr) {
	for i, e := range list {
		list[i] = r.expr(e)
	}
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	if !r.descend() {
		return expr
	}
	defer r.ascend()
	switch e := expr.(type) {
	case *ast.NumberExpr:
		number, ok := ParseNumber(e.Value)
		if !ok {
			r.err = fmt.Errorf("malformed number near '%.80s'", e.Value)
		}
		e.Value = strconv.FormatFloat(number, 'e', -1, 64) // or 010 would be eight
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expr(e.Func), r.expr(e.Receiver)
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.StringConcatOpExpr:
		var parts []ast.Expr
		for link, more := e, true; more; link, more = expr.(*ast.StringConcatOpExpr) {
			parts, expr = append(parts, r.expr(link.Lhs)), link.Rhs
		}
		return hook(e, hookConcat, append(parts, r.expr(expr))...)
	case *ast.FunctionExpr:
		e.Stmts = r.block(e.Stmts)
		return hook(e, hookMade, e)
	case *ast.TableExpr:
		r.constructor(e)
		return hook(e, hookMade, e)
	}
	return expr
}

// constructor puts keyed fields first, since gopher-lua can spoil the items before one.
func (r *rewriter) constructor(t *ast.TableExpr) {
	if len(t.Fields) > maxFields {
		r.err = tooMuchSource(maxFields, "fields in one table constructor")
	}
	var keyed, items []*ast.Field
	for i, field := range t.Fields {
		if field.Value = r.expr(field.Value); field.Key != nil || i < len(t.Fields)-1 {
			single(field.Value)
		}
		switch field.Key.(type) {
		case nil:
			items = append(items, field)
			continue
		case *ast.StringExpr:
		default:
			field.Key = hook(field.Key, hookKey, r.expr(field.Key))
		}
		keyed = append(keyed, field)
	}
	t.Fields = append(keyed, items...)
}

func hook(where ast.PositionHolder, hook string, args ...ast.Expr) ast.Expr {
	single(args[len(args)-1])
	return at(where, &ast.FuncCallExpr{Func: name(where, hook), Args: args, AdjustRet: true})
}

func name(where ast.PositionHolder, name string) *ast.IdentExpr {
	return at(where, &ast.IdentExpr{Value: name})
}

func at[T ast.PositionHolder](where ast.PositionHolder, node T) T {
	node.SetLine(where.Line())
	node.SetLastLine(max(where.Line(), where.LastLine()))
	return node
}

// single cuts an expression to one value, as brackets do.
func single(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return expr
}

func spreads(expr ast.Expr) bool {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}
