package dialect

// openTelemetry is the general conventions, which any span or resource may use.
func openTelemetry() dialect {
	return dialect{
		keys: map[field]string{
			serviceName:  "service.name",
			version:      "service.version",
			environment:  "deployment.environment.name deployment.environment",
			userID:       "user.id enduser.id gen_ai.user.id gen_ai.request.user enduser.pseudo.id",
			sessionID:    "session.id gen_ai.conversation.id gen_ai.session.id",
			errorType:    "error.type exception.type",
			errorMessage: "error.message exception.message",
			level:        "otel.status_code",
			httpStatus:   "http.response.status_code http.status_code",
			content:      "exception.stacktrace",
		},
		namespaces: "http. url. server. client. network. net. peer. db. rpc. messaging. graphql. grpc. dns. tls. " +
			"code. thread. process. host. os. container. k8s. cloud. faas. aws. gcp. az. azure. telemetry. otel. " +
			"service. deployment. device. browser. webengine. user_agent. exception. error. event. log. enduser. " +
			"session.previous_id user.email user.name user.full_name user.hash user.roles jsonrpc. sampling. " +
			"next. express. fastify. asgi. sentry. _dd. spanledger.",
	}
}
