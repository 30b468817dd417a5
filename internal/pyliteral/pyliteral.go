// Package pyliteral reads the text that Python prints for a list or a mapping, which is how Salt
// hands such values to a command.
package pyliteral

import (
	"strconv"
	"strings"
)

const maxDepth = 8

// Items flattens a list, a mapping or an OrderedDict: ['a', 'b'] gives a and b, and {'A': True}
// gives A=true. It reports false for any other text.
func Items(text string) ([]string, bool) {
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "OrderedDict(") {
		return nil, false
	}
	p := parser{rest: text, items: []string{}}
	if !p.value(0) || strings.TrimSpace(p.rest) != "" {
		return nil, false
	}
	return p.items, true
}

type parser struct {
	rest  string
	items []string
}

func (p *parser) take(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	return ok
}

func (p *parser) value(depth int) bool {
	nested := func() bool { return p.value(depth + 1) }
	switch {
	case depth > maxDepth:
		return false
	case p.take("OrderedDict("):
		return p.series(")", nested)
	case p.take("["):
		return p.series("]", nested)
	case p.take("{"):
		return p.series("}", func() bool { return p.pair(":") })
	case p.take("("):
		return p.pair(",") && p.take(")")
	}
	item, ok := p.scalar()
	p.items = append(p.items, item)
	return ok
}

func (p *parser) series(end string, element func() bool) bool {
	for !p.take(end) {
		if !element() {
			return false
		}
		if !p.take(",") {
			return p.take(end)
		}
	}
	return true
}

func (p *parser) pair(separator string) bool {
	key, ok := p.scalar()
	if !ok || !p.take(separator) {
		return false
	}
	value, ok := p.scalar()
	p.items = append(p.items, key+"="+value)
	return ok
}

func (p *parser) scalar() (string, bool) {
	for _, word := range []string{"True", "False", "true", "false"} {
		if p.take(word) {
			return strings.ToLower(word), true
		}
	}
	for _, quote := range []string{"'", `"`} {
		if p.take(quote) || p.take("u"+quote) {
			return p.quoted(quote[0])
		}
	}
	rest := strings.TrimLeft(p.rest, "0123456789.")
	number := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return number, number != ""
}

func (p *parser) quoted(quote byte) (string, bool) {
	var text strings.Builder
	for p.rest != "" && p.rest[0] != quote {
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			return "", false
		}
		text.WriteRune(r)
		p.rest = rest
	}
	return text.String(), p.take(string(quote))
}
