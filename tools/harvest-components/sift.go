package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A sieve finds out which of many names a program objects to, in as few starts as its errors allow.
type sieve struct {
	// start runs the program with all the names.
	start func(names []string) (string, error)
	// blamed returns the names that the output objects to.
	blamed func(output string) []string
	// passed matches what the program prints only when it is past its check of the names.
	passed *regexp.Regexp
}

// sift starts the program again and again without the names that it blames, until it gets past its
// check. It returns the output that blamed each name.
func (s sieve) sift(names []string) (map[string]string, error) {
	blame := map[string]string{}
	pending := slices.Clone(names)
	for len(pending) > 0 {
		output, err := s.start(pending)
		if err != nil {
			return nil, err
		}
		blamed := s.blamed(output)
		if len(blamed) == 0 && s.passed.MatchString(output) {
			break
		}
		if len(blamed) == 0 {
			return nil, unclassified(output)
		}
		for _, name := range blamed {
			if !slices.Contains(pending, name) {
				return nil, fmt.Errorf("%q was not given: %w", name, unclassified(output))
			}
			blame[name] = withoutUsage(output)
		}
		pending = slices.DeleteFunc(pending, func(name string) bool { return slices.Contains(blamed, name) })
	}
	return blame, nil
}

// siftWithControl is like sift, and adds a made-up name. Unless the program blames that one, the
// probe has ended before the check, and its silence about the others means nothing.
func (s sieve) siftWithControl(names []string, madeUp string) (map[string]string, error) {
	blame, err := s.sift(append(slices.Clone(names), madeUp))
	if err != nil {
		return nil, err
	}
	if _, blamed := blame[madeUp]; !blamed {
		return nil, fmt.Errorf("the made-up name %q was not blamed", madeUp)
	}
	delete(blame, madeUp)
	return blame, nil
}

// captures returns a function that finds what the groups of a pattern match in a text.
func captures(pattern string) func(text string) []string {
	re := regexp.MustCompile(pattern)
	return func(text string) []string {
		var found []string
		for _, match := range re.FindAllStringSubmatch(text, -1) {
			for _, group := range match[1:] {
				if group != "" {
					found = append(found, group)
				}
			}
		}
		return found
	}
}

// assign returns "a=value,b=value".
func assign(names []string, value string) string {
	return strings.Join(names, "="+value+",") + "=" + value
}
