# The services and prices that drafts may name. It ships empty: put yours in advisor/catalogue.yaml under
# AGENT_PROMPTS_DIR. A price is in yuan, and 0 is free. `availability` is all that a draft may promise.
#
# services:
#   - name: 市区拖车
#     price: 200
#     availability: 全天可派，60分钟内到达
#     note: 超出20公里每公里10元
services: []
