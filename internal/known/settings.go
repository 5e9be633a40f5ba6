package known

var settings = []Library{
	{Name: "flag and pflag", Packages: list("flag", "github.com/spf13/pflag"), Model: "defaults, and the container's arguments"},
	{Name: "viper", Packages: list("github.com/spf13/viper"), Model: "defaults, bound flags, variables, files and Unmarshal"},
	{Name: "godotenv", Packages: list("github.com/joho/godotenv"), Model: "Load, Overload, Read and autoload"},
	{
		Name: "envconfig", Packages: list("github.com/kelseyhightower/envconfig"),
		Loaders: []Loader{{Calls: list("Process", "MustProcess"), NameTag: "envconfig", DefaultTag: "default", FieldNames: true, Resets: true}},
	},
	{
		Name: "caarlos0/env", Packages: list("github.com/caarlos0/env/v11"),
		Loaders: []Loader{{Calls: list("Parse*"), NameTag: "env", DefaultTag: "envDefault", PrefixTag: "envPrefix", Resets: true}},
		Model:   "Must",
	},
	{
		Name: "cleanenv", Packages: list("github.com/ilyakaznacheev/cleanenv"),
		Loaders: []Loader{{Calls: list("ReadEnv", "ReadConfig", "UpdateEnv"), NameTag: "env", DefaultTag: "env-default", PrefixTag: "env-prefix"}},
	},
	{
		Name: "go-envconfig", Packages: list("github.com/sethvargo/go-envconfig"),
		Loaders: []Loader{{Calls: list("Process", "ProcessWith", "MustProcess"), NameTag: "env", KeepsValues: true}},
	},
	{
		Name: "ardanlabs/conf", Packages: list("github.com/ardanlabs/conf/v3"),
		Loaders: []Loader{{Calls: list("Parse"), NameTag: "conf", FieldNames: true, SplitWords: true}},
	},
}
