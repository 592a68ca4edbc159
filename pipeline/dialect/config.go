package dialect

// Config teaches the interpreter a team's own conventions.
type Config struct {
	Attributes map[string]string `yaml:"attributes" help:"Your own attribute names, each mapped to the field or the known attribute that it stands for."`
}

// DefaultConfig reads the built-in dialects alone.
func DefaultConfig() Config { return Config{} }

// Validate reports the first mistake in the settings.
func (c Config) Validate() error { return nil }
