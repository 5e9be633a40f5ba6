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
		Name: "phuslu/log", Packages: list("github.com/phuslu/log"),
		ExitChains: list("Fatal", "Panic", "Logger.Fatal", "Logger.Panic"), Harmless: list("*"),
	},
	{
		Name: "apex/log and charmbracelet/log", Packages: list("github.com/apex/log", "github.com/charmbracelet/log"),
		Exits: list("Fatal*", "*.Fatal*"), Harmless: list("*"),
	},
	{
		Name: "the loggers of gRPC, kratos and fiber v2", Packages: list("google.golang.org/grpc/grpclog", "github.com/go-kratos/kratos/v2/log", "github.com/gofiber/fiber/v2/log"),
		Exits: list("Fatal*", "*.Fatal*"), Harmless: list("*"),
	},
	{
		Name: "the loggers of echo and fiber v3", Packages: list("github.com/labstack/gommon/log", "github.com/gofiber/fiber/v3/log"),
		Exits: list("Fatal*", "*.Fatal*"), Panics: list("Panic*", "*.Panic*"), Harmless: list("*"),
	},
	{
		Name: "the logger of hertz", Packages: list("github.com/cloudwego/hertz/pkg/common/hlog"),
		Exits: list("Fatal*", "CtxFatalf", "*.Fatal*", "*.CtxFatalf"), Harmless: list("*"),
	},
	{
		Name: "the loggers of go-zero", Packages: list("github.com/zeromicro/go-zero/core/logx", "github.com/zeromicro/go-zero/core/logc"),
		ExitsOnError: list("Must"), Harmless: list("*"),
	},
	{
		Name:     "other loggers",
		Packages: list("github.com/go-logr/logr", "github.com/go-kit/log/...", "github.com/hashicorp/go-hclog", "golang.org/x/exp/slog", "go.uber.org/zap/zapcore"),
		Harmless: list("*"),
	},
}
