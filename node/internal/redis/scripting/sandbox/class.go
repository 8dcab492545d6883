package sandbox

// cutClass splits off what stands for one byte: itself, ".", "%a" or "[set]".
func (p *matcher) cutClass(pattern string) (class, rest string) {
	end := 1
	switch pattern[0] {
	case '%':
		if end++; end > len(pattern) {
			p.m.Fail("malformed pattern (ends with '%%')")
		}
	case '[':
		if end < len(pattern) && pattern[end] == '^' {
			end++
		}
		for first := end; end < len(pattern) && (end == first || pattern[end] != ']'); end++ {
			if pattern[end] == '%' {
				end++
			}
		}
		if end++; end > len(pattern) {
			p.m.Fail("malformed pattern (missing ']')")
		}
	}
	return pattern[:end], pattern[end:]
}

func (p *matcher) accepts(at int, class string) bool {
	if at >= len(p.text) {
		return false
	}
	switch class[0] {
	case '.':
		return true
	case '%':
		return inClass(p.text[at], class[1])
	case '[':
		return inSet(p.text[at], class)
	}
	return p.text[at] == class[0]
}

// inSet takes a set with its brackets.
func inSet(c byte, set string) bool {
	set, wanted := set[1:len(set)-1], true
	if set[0] == '^' {
		set, wanted = set[1:], false
	}
	for set != "" {
		found, width := set[0] == c, 1
		if set[0] == '%' && len(set) > 1 {
			found, width = inClass(c, set[1]), 2
		} else if len(set) > 2 && set[1] == '-' {
			found, width = set[0] <= c && c <= set[2], 3
		}
		if found {
			return wanted
		}
		set = set[width:]
	}
	return !wanted
}

const lowerCaseBit = 'a' - 'A'

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return c|lowerCaseBit-'a' < 26 }

// inClass takes the letter after a %. Its capital stands for the opposite.
func inClass(c, letter byte) bool {
	var found bool
	switch letter | lowerCaseBit {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = c-'a' < 26
	case 'p':
		found = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = c-'A' < 26
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || c|lowerCaseBit-'a' < 6
	case 'z':
		found = c == 0
	default:
		return c == letter
	}
	return found == (letter&lowerCaseBit != 0)
}
