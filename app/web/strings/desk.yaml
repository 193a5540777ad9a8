desk:
  lead: Injuries come first, then other hand-offs, then finished reports. Opening a claim is recorded. | 有人受伤的排在最前，其次是其他转人工，最后是已完成的报案。打开案件会留痕。
  none: Nobody is waiting | 没有待处理的案件
  none_next: A session comes here when it is handed off, or when its report is finished. | 会话转人工或报案完成后，会出现在这里。
  updated: Last activity | 最近更新
  queue: Queue | 队列
  handled: Mark as handled | 标记为已处理
  hurt: Someone is hurt. See to that first. Drafts hold no marketing and no medical advice. | 有人受伤，请优先处理。草稿不会包含营销内容或医疗建议。
  facts: Confirmed facts | 已确认的信息
  no_facts: Nothing has been confirmed yet. | 还没有已确认的信息。
  customer: Customer | 客户
  no_customer: The claims app named no customer for this session. | 报案应用没有为此会话提供客户编号。
  no_record: No policy is on record. | 没有保单记录。
  policy: Policy | 保单
  open_claim: Open claim {number} | 未结案件 {number}
  opted_out: Opted out of marketing | 已退订营销
  opted_in: Takes marketing | 可接收营销
  opt_out: Record an opt-out | 登记退订
  opt_in: Withdraw the opt-out | 撤销退订
  write: Write to the claimant | 给客户写消息
  needs_model: Drafts need a language model, and this service runs on rules alone. Your administrator can set AGENT_LLM_PROVIDER to openai. | 起草需要语言模型，而本服务目前仅使用规则。管理员可将 AGENT_LLM_PROVIDER 设为 openai。
  request: What should the message do? | 这条消息要做什么？
  scenario: Scenario | 场景
  automatic: Let the model decide | 由模型判断
  modifier: Tone | 语气
  default: Default | 默认
  history: Give the model the conversation too | 同时提供对话记录
  ask: Write three drafts | 生成三条草稿
  working: Working… | 正在处理…
  draft: Draft {number} | 草稿 {number}
  choose: Use this one | 选用这条
  chosen: Chose draft {number} | 已选用草稿 {number}
  edited: edited | 经修改
  not_sent: The choice is recorded. claimlog sends nothing, so copy the text to your own channel. | 选择已记录。claimlog 不会发送消息，请将文字复制到您使用的渠道。
  none_chosen: No draft was chosen. | 未选用任何草稿。
  others: Choose again | 重新选择
  unfinished: These drafts are not finished. Reload in a moment, or ask again. | 草稿尚未生成完毕，请稍后刷新或重新生成。
scenario:
  missing_materials: Missing materials | 补充材料
  progress_update: Progress update | 进度告知
  injury_care: Injury care | 伤情关怀
  repair_and_towing: Repair and towing | 维修与拖车
  explaining_a_decision: Explaining a decision | 解释结论
  follow_up_and_renewal: Follow-up and renewal | 回访与续保
modifier:
  brief: Brief | 简短
  formal: Formal | 正式
  warm: Warm | 亲切
warning:
  not_chinese: It is not in Chinese. | 不是中文。
  leftover_markup: It holds a tag or a placeholder. | 含有标签或占位符。
  unsupported_amount: It names a price or payout that is not in the facts. | 提到了没有依据的价格或赔付。
  unsupported_availability: It promises a tow, a part or a slot that is not in the facts. | 承诺了没有依据的拖车、配件或工位。
  marketing_to_the_hurt: It markets to someone who is hurt. | 向伤者营销。
  medical_advice: It gives medical advice. | 含有医疗建议。
  off_task_greeting: It is small talk. | 只是寒暄，与事项无关。
