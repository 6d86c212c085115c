"""What leaves topicmill for people and other tools: plots, the HTML report and exports."""
