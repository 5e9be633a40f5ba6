package known

var loggers = []Library{
	{
		Name: "zap", Packages: list("go.uber.org/zap"),
		Exits: list("Logger.Fatal", "SugaredLogger.Fatal*"), Panics: list("Logger.Panic", "SugaredLogger.Panic*"), Harmless: list("*"),
	},
	{
		Name: "logrus", Packages: list("github.com/sirupsen/logrus"),
		Exits: list("Fatal*", "*.Fatal*", "Exit", "Logger.Exit"), Panics: list("Panic*", "*.Panic*"), Harmless: list("*"),
		Model: "RegisterExitHandler",
	},
	{
		Name: "zerolog", Packages: list("github.com/rs/zerolog"),
		ExitChains: list("Logger.Fatal", "Logger.Panic"), Harmless: list("*"),
	},
	{Name: "zerolog", Packages: list("github.com/rs/zerolog/log"), ExitChains: list("Fatal", "Panic"), Harmless: list("*")},
	{Name: "klog", Packages: list("k8s.io/klog/v2"), Exits: list("Fatal*", "Exit*", "FlushAndExit"), Harmless: list("*")},
	{Name: "glog", Packages: list("github.com/golang/glog"), Exits: list("Fatal*", "Exit*"), Harmless: list("*")},
	{
		Name: "the loggers of gRPC and fiber", Packages: list("google.golang.org/grpc/grpclog", "github.com/gofiber/fiber/v2/log"),
		Exits: list("Fatal*", "*.Fatal*"), Harmless: list("*"),
	},
	{
		Name:     "other loggers",
		Packages: list("github.com/go-logr/logr", "github.com/go-kit/log/...", "github.com/hashicorp/go-hclog", "golang.org/x/exp/slog", "go.uber.org/zap/zapcore"),
		Harmless: list("*"),
	},
}
