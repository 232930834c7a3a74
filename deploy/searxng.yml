use_default_settings: true
server:
  limiter: false  # Only the workers can reach it.
search:
  formats: [html, json]
