# For a Ray cluster that you run: serve deploy examples/ray-serve.yaml
# Every node needs halfbeat[ray], and HALFBEAT_API_KEY in the environment that Ray was started from.
# Calls come in at the head alone, so that losing another node ends only the calls that it answers.
proxy_location: HeadOnly
http_options:
  host: 0.0.0.0
  port: 8000

applications:
  - name: halfbeat
    route_prefix: /
    import_path: halfbeat.deploy.replicas:application
    args:
      replicas: 2
      cores: 2
      # docs: /srv/documents
      # config: /srv/halfbeat.toml
