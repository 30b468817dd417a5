package mask

// Cause returns err itself, unless its text holds a secret. Then it returns a stand-in with that hidden.
func (m Masker) Cause(err error) error {
	if err == nil {
		return nil
	}
	text := m.Text(err.Error())
	if text == err.Error() {
		return err
	}
	return &maskedCause{text: text, cause: func() error { return err }}
}

// errors.Is and errors.As still find the error behind a maskedCause; fmt and encoding/json cannot
// look inside a function.
type maskedCause struct {
	text  string
	cause func() error
}

func (m *maskedCause) Error() string { return m.text }
func (m *maskedCause) Unwrap() error { return m.cause() }
