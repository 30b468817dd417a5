package configfile

// estimateValues returns about how many keys, values and comments the parser would keep for a file,
// at some 200 bytes each. It counts the punctuation without which YAML can have no further value.
// It does not know quotes, so it errs on the high side.
func estimateValues(data []byte) int {
	var e estimate
	for i, c := range data {
		endsWord := i+1 == len(data) || separatesWords(data[i+1])
		startsWord := i == 0 || separatesWords(data[i-1])
		switch c {
		case '-':
			if endsWord {
				e.addValues(1)
			}
		case '[', '&', '*':
			e.addValues(1)
		case '?':
			e.addValues(2)
		case ':':
			if endsWord || startsWord || endsJSONKey(data[i-1]) {
				e.addValues(2)
				e.entryHasColon = true
			}
		case '{':
			e.addValues(2)
			e.afterBrace = true
		case ',':
			e.addComma()
		case '#':
			e.addComment()
		}
	}
	return e.total
}

func separatesWords(c byte) bool {
	return c <= ' ' || c >= 0x80 // Some line breaks are not ASCII.
}

// endsJSONKey reports whether a colon after c needs no blank behind it.
func endsJSONKey(c byte) bool {
	return c == '"' || c == '\'' || c == ']' || c == '}'
}

type estimate struct {
	total         int
	comments      int  // Since the last value.
	afterBrace    bool // A comma may be inside a mapping.
	entryHasColon bool // Since the last comma.
}

func (e *estimate) addValues(n int) {
	e.total += n
	e.comments = 0
}

func (e *estimate) addComma() {
	e.addValues(1)
	if e.afterBrace && !e.entryHasColon { // In {a, b}, each key also gets a null.
		e.addValues(1)
	}
	e.entryHasColon = false
}

// addComment counts only three between two values, since the parser joins the rest: one beside the
// first value, one below it, and one above the next. Each takes the room of two values.
func (e *estimate) addComment() {
	if e.comments < 3 {
		e.comments++
		e.total += 2
	}
}
