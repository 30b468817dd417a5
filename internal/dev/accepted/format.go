package accepted

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Parse reads a recording, which has one line for each name:
//
//	KIND NAME VERDICT [hidden] [stage=STAGE] [default=true|false] [locked]
func Parse(text string) (Recording, error) {
	recording := Recording{}
	for i, line := range strings.Split(text, "\n") {
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, answer, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if _, repeated := recording[key]; repeated {
			return nil, fmt.Errorf("line %d: %s %s is there twice", i+1, key.Kind, key.Name)
		}
		recording[key] = answer
	}
	return recording, nil
}

func parseLine(line string) (Key, Answer, error) {
	words := strings.Fields(line)
	if len(words) < 3 {
		return Key{}, Answer{}, errors.New("want a kind, a name and a verdict")
	}
	key := Key{Kind: Kind(words[0]), Name: words[1]}
	if !slices.Contains(Kinds, key.Kind) {
		return Key{}, Answer{}, fmt.Errorf("unknown kind %q", key.Kind)
	}
	answer := Answer{Verdict: Verdict(words[2])}
	if !slices.Contains(verdicts, answer.Verdict) {
		return Key{}, Answer{}, fmt.Errorf("unknown verdict %q", answer.Verdict)
	}
	for _, mark := range words[3:] {
		name, value, _ := strings.Cut(mark, "=")
		switch {
		case mark == "hidden":
			answer.Hidden = true
		case mark == "locked":
			answer.Locked = true
		case name == "stage":
			answer.Stage = value
		case mark == "default=true" || mark == "default=false":
			answer.Default = value
		default:
			return Key{}, Answer{}, fmt.Errorf("unknown mark %q", mark)
		}
	}
	return key, answer, nil
}

// String returns the recording as [Parse] reads it.
func (r Recording) String() string {
	var b strings.Builder
	for _, key := range r.Keys() {
		fmt.Fprintf(&b, "%s %s %s\n", key.Kind, key.Name, r[key])
	}
	return b.String()
}

// String returns the verdict and the marks that follow it.
func (a Answer) String() string {
	text := string(a.Verdict)
	if a.Hidden {
		text += " hidden"
	}
	if a.Stage != "" {
		text += " stage=" + a.Stage
	}
	if a.Default != "" {
		text += " default=" + a.Default
	}
	if a.Locked {
		text += " locked"
	}
	return text
}
