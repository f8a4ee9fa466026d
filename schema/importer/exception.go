package importer

import (
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// exceptionStop classes the names of the Python exceptions that end attempts in
// Harbor, mini-swe-agent and LiteLLM. It returns "" for none.
func exceptionStop(name string) schema.Stop {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case name == "":
		return ""
	case has("AgentTimeout", "TimeExceeded"):
		return schema.StopWallClock
	case has("ContextLength", "ContextWindow"):
		return schema.StopContextLimit
	case has("OutputLength", "OutputTokenExceeded"):
		return schema.StopOutputCap
	case has("SafetyRefusal", "ContentPolicyViolation"):
		return schema.StopRefused
	case has("FormatError"):
		return schema.StopMalformed
	case has("Cancelled", "KeyboardInterrupt", "UserInterruption"):
		return schema.StopInterrupted
	case has("Verifier", "Reward", "AddTestsDir"):
		return schema.StopVerifierFault
	case has("Environment", "Healthcheck", "SandboxBuild"):
		return schema.StopSandboxFault
	case has("Authenticat", "PermissionDenied", "ApiKeyRejected"):
		return schema.StopCredentials
	case has("UsageLimit"):
		return schema.StopQuota
	case name == "Timeout", has("API", "Api", "RateLimit", "ServiceUnavailable", "InternalServer", "BadGateway", "NetworkConnection", "ModelNotFound"):
		return schema.StopProviderFault
	}
	return schema.StopHarnessFault
}
