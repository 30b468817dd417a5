package kubeadmwrap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// A Token is a bootstrap token of the cluster.
type Token struct {
	Token       string     `json:"token"`
	Description string     `json:"description"`
	Expires     *time.Time `json:"expires"` // nil if it never does.
	Usages      []string   `json:"usages"`
	Groups      []string   `json:"groups"`
}

// CanJoin reports whether a node could join with the token now.
func (t Token) CanJoin() bool {
	hasUsages := slices.Contains(t.Usages, "signing") && slices.Contains(t.Usages, "authentication")
	hasExpired := t.Expires != nil && time.Until(*t.Expires) <= 0
	return hasUsages && !hasExpired && slices.Contains(t.Groups, "system:bootstrappers:kubeadm:default-node-token")
}

func (t Token) outlasts(other Token) bool {
	if other.Expires == nil {
		return false
	}
	return t.Expires == nil || t.Expires.After(*other.Expires)
}

// TokenList is the result of `token list`.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// Longest returns, of the tokens that fit, the one that expires last, or nil.
func (l *TokenList) Longest(fits func(Token) bool) (best *Token) {
	for i, t := range l.Tokens {
		if fits(t) && (best == nil || t.outlasts(*best)) {
			best = &l.Tokens[i]
		}
	}
	return best
}

// DeletedTokens is the result of `token delete`.
type DeletedTokens struct {
	Deleted []string `json:"deleted"` // Their ids.
}

// TokenOptions are the flags of `kubeadm token create`.
type TokenOptions struct {
	Token            string // Empty for a random one.
	TTL              time.Duration
	Description      string
	Usages, Groups   []string
	PrintJoinCommand bool // Fill in the endpoint and the CA hash too.
	ExtraArgs        []string
}

// Args returns the command line.
func (o TokenOptions) Args() []string {
	return command("token create").lifetime("ttl", o.TTL).flag("description", o.Description).list("usages", o.Usages).
		list("groups", o.Groups).on("print-join-command", o.PrintJoinCommand).end(o.ExtraArgs, o.Token)
}

// CreateToken adds a bootstrap token to the cluster.
func (c *Client) CreateToken(ctx context.Context, opts TokenOptions) (*JoinInfo, error) {
	return typed[JoinInfo](ctx, c, opts.Args())
}

// GenerateToken returns a random token in the field Token, and adds it to no cluster.
func (c *Client) GenerateToken(ctx context.Context) (*JoinInfo, error) {
	return typed[JoinInfo](ctx, c, command("token generate"))
}

// ListTokens returns the cluster's bootstrap tokens.
func (c *Client) ListTokens(ctx context.Context, extraArgs ...string) (*TokenList, error) {
	return typed[TokenList](ctx, c, command("token list").end(extraArgs))
}

// DeleteToken removes a bootstrap token, given whole or by its id.
func (c *Client) DeleteToken(ctx context.Context, token string, extraArgs ...string) (*DeletedTokens, error) {
	return typed[DeletedTokens](ctx, c, command("token delete").end(extraArgs, token))
}

func isToken(word string) bool {
	return len(word) == 23 && word[6] == '.' && strings.Trim(word[:6]+word[7:], "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

func (o output) newToken() (*JoinInfo, error) {
	info := joinCommand(o.text)
	for line := range strings.Lines(o.text) {
		line = strings.TrimSpace(line)
		if isToken(line) {
			info.Token = line
		}
	}
	if info.Token == "" {
		return nil, errors.New("it holds no token")
	}
	return info, nil
}

func (o output) tokenList() (*TokenList, error) {
	tokens, structured, err := objects[Token](o.text)
	if !structured {
		tokens, err = tokenTable(o.text)
	}
	for i := range tokens {
		t := &tokens[i]
		t.Usages = orEmpty(t.Usages)
		t.Groups = orEmpty(t.Groups)
		if t.Expires != nil {
			*t.Expires = t.Expires.UTC()
		}
	}
	return &TokenList{orEmpty(tokens)}, err
}

// tokenTable reads the rows TOKEN TTL EXPIRES USAGES DESCRIPTION GROUPS, in which only the description has blanks.
func tokenTable(text string) (tokens []Token, err error) {
	cell := func(text string) string { return strings.TrimPrefix(text, "<none>") }
	list := func(text string) []string {
		return strings.FieldsFunc(cell(text), func(r rune) bool { return r == ',' })
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "TOKEN" || strings.HasPrefix(line, "[dryrun]") {
			continue
		}
		if len(fields) < 6 || !isToken(fields[0]) {
			return nil, fmt.Errorf("%.80q is not a row of tokens", mask.Masker{}.Text(line))
		}
		groups := fields[len(fields)-1]
		for _, field := range fields[:4] {
			_, line, _ = strings.Cut(line, field)
		}
		t := Token{Token: fields[0], Usages: list(fields[3]), Groups: list(groups)}
		t.Description = cell(strings.TrimSpace(line[:strings.LastIndex(line, groups)]))
		if expires, err := time.Parse(time.RFC3339, fields[2]); err == nil {
			t.Expires = &expires
		}
		tokens = append(tokens, t)
	}
	return tokens, nil
}

func (o output) deletedTokens() *DeletedTokens {
	result := &DeletedTokens{Deleted: []string{}}
	for line := range strings.Lines(o.text) {
		if strings.HasPrefix(line, "bootstrap token ") {
			result.Deleted = append(result.Deleted, between(line, `"`, `"`))
		}
	}
	return result
}
