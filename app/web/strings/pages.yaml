common:
  yes: Yes | 是
  no: No | 否
  of_party: "{field} ({party}) | {party}{field}"
  session: Session | 会话
  conversation: Conversation {number} | 第 {number} 次对话
  stage: Stage | 阶段
  reason: Reason | 原因
  events: Events | 事件数
  fields: Fields | 字段
  transcript: Transcript | 对话记录
  from: From | 开始日期
  to: To | 结束日期
  first_page: First page | 第一页
  next_page: Next page | 下一页
  close: Close | 关闭
  retry: Try again | 重试
  loading: Loading… | 正在加载…
  problem: That did not work | 操作未成功
  unreachable: The service did not answer. Check your connection, and try again. | 服务没有响应。请检查网络后重试。
nav:
  main: Main | 主导航
  skip: Skip to the content | 跳到正文
  home: Home | 首页
  try: Try it | 试一试
  sessions: Sessions | 会话
  reports: Reports | 报表
  desk: Advisor's desk | 顾问工作台
  how: How it works | 工作原理
  other_language: 中文 | English
  sign_out: Sign out | 退出
home:
  title: Every accident report, with the proof of what was said | 每一次事故报案，都有据可查
  lead: claimlog takes a driver's report in conversation, and keeps each word and decision in a sealed, signed log. When a claim is disputed, it shows who said what, and why each field has its value. | claimlog 通过对话受理事故报案，每句话、每个决定都写入加密并签名的日志。发生理赔争议时，可以查到谁说了什么，以及每个字段的值从何而来。
  try: Report an accident as a driver would, and watch the claim fill in. | 像车主一样报一次案，看字段如何逐项填好。
  sessions: Find a session, step through it, and trace any value to the caller's words. | 查找会话，逐步回放，把任一字段追溯到报案人的原话。
  reports: Fill rates, drop-outs, hand-offs, and the model's latency and repairs. | 字段填写率、流失、转人工，以及模型的耗时与修复情况。
  desk: Work through the queue, injuries first, and draft messages to claimants. | 按伤情优先处理队列，为客户起草消息。
  how: A map of the components, and the job of each. | 各组件的关系与职责。
sign_in:
  title: Sign in | 登录
  lead: Use the API key that your administrator gave you. What you reveal or write is recorded under its name. | 请使用管理员发给您的 API 密钥。查看原文和写入操作都会记在该密钥名下。
  secret: API key | API 密钥
  refused: That key is not known. Enter its secret alone, without the name and role. | 密钥无效。请只输入密钥本身，不要带名称和角色。
problem:
  other: The request failed. Try again, and tell your administrator if it keeps failing. | 请求失败。请重试；如果仍然失败，请联系管理员。
  stale_form: This page is out of date, or cookies are blocked. Reload it, and try again. | 页面已过期，或浏览器禁用了 Cookie。请刷新后重试。
  unauthenticated: Your sign-in has ended. Reload the page to sign in again. | 登录已失效。请刷新页面重新登录。
  forbidden: Your role cannot use this page. Sign in with a key that can. | 当前角色无权使用此页面。请换用有权限的密钥登录。
  not_found: There is nothing at this address. Check it, or start from the home page. | 没有找到相应内容。请检查地址，或从首页重新进入。
  invalid_request: Something that was entered is not valid. Correct it, and try again. | 输入有误，请修改后重试。
  rate_limited: This key has made too many requests. Wait a minute. | 请求过于频繁，请一分钟后再试。
  session_busy: The session is busy. Try again in a moment. | 会话正忙，请稍后重试。
  session_full: This session is full. Start a new one. | 此会话的事件数已达上限，请新建会话。
  conversation_ended: That conversation has ended. Reload the page. | 该对话已结束，请刷新页面。
  model_output_unusable: The model's answer failed its checks. Try again. | 模型的回答未通过检查，请重试。
  model_required: Drafts need a language model, and this service runs without one. | 起草需要语言模型，而本服务未配置模型。
  opted_out: This customer has opted out of marketing. Take the offer out of the text. | 该客户已退订营销信息，请删去文中的营销内容。
  model_failed: The model failed. Try again. | 模型调用失败，请重试。
  model_filtered: The model server's content filter refused this. Put it in other words. | 内容被模型服务的审核拦截，请换一种说法。
  model_quota_spent: The model account's quota is spent. Ask your administrator. | 模型账户额度已用尽，请联系管理员。
  model_unavailable: The model cannot be reached. Try again in a moment. | 暂时无法连接模型，请稍后重试。
  model_timeout: The model took too long. Try again. | 模型响应超时，请重试。
  model_call_limit: The limit of model calls is reached. Ask your administrator. | 模型调用已达上限，请联系管理员。
  database_unavailable: The database is unavailable. Try again in a moment. | 数据库暂时不可用，请稍后重试。
  log_unreadable: This session's log cannot be read. An auditor can see where it is damaged. | 无法读取此会话的日志。审计员可以查看损坏的位置。
sessions:
  any: Any | 全部
  handoff: Hand-off reason | 转人工原因
  flag: Marked | 标记
  find: Search | 查询
  started: Started | 开始时间
  clear: Clear the filters | 清除筛选
  none: No sessions yet | 还没有会话
  none_next: Have a conversation under Try it, or run “claimlog demo” for two weeks of invented ones. | 可以在“试一试”中对话，或运行 claimlog demo 生成两周的示例数据。
  no_match: No session matches | 没有符合条件的会话
  no_match_next: An id or a reference must be given whole. Check it, or clear the filters. | 会话 ID 和报案号须完整输入。请核对，或清除筛选条件。
report:
  outcomes: Conversations by day | 每日对话量
  fill-rates: Fill rate of each field | 各字段填写率
  funnel: Stage funnel | 阶段漏斗
  corrections: Fields that were corrected | 被更正的字段
  handoffs: Why callers were handed off | 转人工原因
  prompts: Model latency and repairs | 模型耗时与修复
  drafts: Advisors' drafts | 顾问草稿
reports:
  scenario: Scenario | 场景
  chosen: Chosen | 已选用
  edited: Edited | 经修改
  days: "{count} days | 近 {count} 天"
  show: Show | 查看
  none: No conversations in these days | 这段时间没有对话
  none_next: Choose a wider range, or run “claimlog demo” for two weeks of invented ones. | 请扩大日期范围，或运行 claimlog demo 生成两周的示例数据。
  nothing: None in these days. | 这段时间没有记录。
  counted: A conversation counts on the day it started, in {zone}. Deleted and erased ones count; imported ones do not. | 对话按开始日期（{zone}）统计，包含已删除和已擦除的对话，不含导入的对话。
  as_table: Show the numbers | 查看数据表
  conversations: Conversations | 对话数
  finished: Finished | 已完成
  handed_off: Handed off | 转人工
  unfinished: Unfinished | 未完成
  failed_turns: Failed turns | 失败轮次
  day: Day | 日期
  field: Field | 字段
  stage: Stage | 阶段
  reason: Reason | 原因
  prompt: Prompt and model | 提示词与模型
  filled: Filled | 已填
  rate: Share | 占比
  by_reader: Code | 代码识别
  by_model: Model | 模型提取
  by_read_back: Read-back | 复述确认
  by_set_info: API | 接口写入
  by_other: Another system | 其他系统
  reached: Reached | 到达
  dropped_out: Dropped out | 流失
  corrected: Corrected | 被更正
  rejected: Refused | 被否认
  given: Given | 曾有值
  median_ms: Median, ms | 中位数（毫秒）
  p95_ms: 95th percentile, ms | P95（毫秒）
  runs: Runs | 轮次
  repaired: Repaired | 修复次数
  repair_rate: Repair rate | 修复率
  failed: Failed calls | 调用失败
