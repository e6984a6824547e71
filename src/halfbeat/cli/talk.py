from halfbeat.cli.options import Config, Docs, NoDocs, agent_for


def talk(docs: Docs = None, config: Config = None, no_docs: NoDocs = False) -> None:
    """Talk through the microphone and speaker. Interrupting works best with headphones."""
    from halfbeat.cli.display import show
    from halfbeat.transports.microphone import SoundCard

    card = SoundCard()
    agent = agent_for(docs, no_docs, config)
    agent.warm()
    print("Listening. Ask a question, or press Ctrl+C to stop.", flush=True)
    card.converse(agent, lambda event: show(event, agent.settings.latency_optimization.budget_ms))
