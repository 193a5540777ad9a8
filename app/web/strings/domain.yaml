# The names of what the log holds. Each entry reads `English | 中文`. A code with no entry is shown as it is.
status:
  unknown: unknown | 未知
  candidate: candidate | 待确认
  confirmed: confirmed | 已确认
  unavailable: unavailable | 无法提供
source:
  reader: Read by code | 代码识别
  model: Proposed by the model | 模型提取
  read_back: The caller's answer to a read-back | 报案人对复述的答复
  set_info: Set through the API | 通过接口写入
  fastgpt: Set by FastGPT | 由 FastGPT 写入
  import: Imported from another system | 由其他系统导入
  choice: The caller tapped it | 报案人点选
  advisor: Set by an advisor | 由理赔顾问填写
  derived: Worked out from other fields | 由其他字段推算
doubt:
  unowned: The caller has not said which field is meant | 未说明是哪一项
  suspected: The caller's words may tell of an injury | 原话可能提到有人受伤
  no_baseline: A relative time, with no reliable clock to count from | 相对时间，但没有可靠的起算时刻
  unsure: Code was not sure of the words | 代码对原话没有把握
  disputed: Code and the model differed | 代码与模型的结果不一致
  unbacked: Only the model read it so | 仅有模型这样理解
  suspected: The words suggest it, and do not say it | 原话有此迹象，但没有明说
  wide: The time span is too wide | 时间范围过宽
reason:
  photo_skipped: The caller skipped the photo | 报案人跳过了拍照
  skipped: The stage did not apply | 该阶段不适用
  answer_corrected: An answer was corrected | 回答已更正
  greeted: Greeted | 已问候
  one_vehicle: One vehicle | 单车事故
  two_or_more_vehicles: Two or more vehicles | 两车及以上
  photo_taken: Photo taken | 已拍照
  photo_skipped: Photo skipped | 已跳过拍照
  facts_confirmed: Facts confirmed | 信息已确认
  report_confirmed: The caller confirmed the report | 报案人已确认报案内容
  web_form_takes_identities: A web form takes the identities | 身份信息由网页表单采集
  vehicle_count_corrected: Vehicle count corrected | 车辆数已更正
  imported: As in the imported record | 依导入的记录
  resumed: The caller came back | 报案人已返回
  handed_back: Handed back by an advisor | 顾问已交还给助手
handoff:
  injury: Someone is hurt | 有人受伤
  human_requested: Asked for a person | 要求人工服务
  not_understood: Not understood | 多次未能理解
  silence: Silent three times | 连续三次无应答
  photos_kept_failing: Photos kept failing | 拍照多次失败
  model_kept_failing: The model kept failing | 模型多次失败
client_event:
  choice: Tapped a choice | 点选
  skip: Skipped | 跳过
  start: Opened the app | 打开报案
  photo_taken: Photo taken | 拍摄完成
  photo_failed: Photo failed | 拍摄失败
  no_reply: No reply | 用户无回复
  human_requested: Ask for a person | 转人工
  choice: Tapped a choice | 点选
  skip: Skip | 跳过
event:
  marked_handled: Marked as handled | 已标记为处理完毕
  case_taken: Case taken | 顾问已接手
  case_released: Case released | 已退回队列
  case_reopened: Case reopened | 已重新打开
  advisor_replied: An advisor replied | 顾问已回复
  handed_back: Handed back to the assistant | 已交还给助手
  fields_edited: Fields set by an advisor | 顾问修改了字段
  conversation_started: Conversation started | 对话开始
  conversation_deleted: Conversation deleted | 对话已删除
  fields_set: Fields set through the API | 通过接口写入字段
  hold_placed: Legal hold placed | 已设置法律保全
  hold_lifted: Legal hold lifted | 已解除法律保全
  erasure_ordered: Erasure ordered | 已下令擦除
  session_erased: Erased, its keys destroyed | 已擦除，密钥已销毁
ground:
  request: on request | 依申请
  age: at the end of its retention | 保存期届满
  restore: again, after a restore | 恢复备份后重新执行
failure:
  turn_abandoned: The turn was abandoned | 本轮被中断
  model_output_unusable: The model's output was unusable | 模型输出不可用
  model_failed: The model failed | 模型调用失败
  model_filtered: The model server's content filter refused it | 被模型服务的内容审核拦截
  model_quota_spent: The model account was spent | 模型账户额度已用尽
  model_unavailable: The model was unreachable | 无法连接模型
  model_timeout: The model timed out | 模型超时
  model_call_limit: The limit of model calls was reached | 模型调用已达上限
flag:
  deleted: Deleted | 已删除
  erased: Erased | 已擦除
  failed: Failed turns | 有失败轮次
  held: Legal hold | 法律保全
  handled: Handled | 已处理
  second_customer: Second customer ignored | 已忽略第二个客户编号
  imported: Imported | 导入记录
withheld:
  masked: masked | 已遮蔽
  erased: erased | 已擦除
  unreadable: unreadable | 无法读取
speaker:
  caller: Caller | 报案人
  assistant: Assistant | 助手
  advisor: Advisor | 理赔顾问
purpose:
  classification: Scenario | 判断场景
  drafts: Drafts | 起草
  extraction: Extraction | 信息提取
  reply: Reply | 生成回复
attempt:
  accepted: accepted | 已采纳
  rejected: rejected | 未通过检查
  failed: failed | 调用失败
run_status:
  open: open | 进行中
  completed: completed | 已完成
  failed: failed | 失败
  abandoned: abandoned | 被中断
access:
  claim: Opened at the advisor's desk | 在顾问工作台打开
  inspector: Revealed in the inspector | 在记录页查看原文
  dispute_report: Revealed in a dispute report | 在争议报告中查看原文
  run: Revealed a turn's prompts | 查看某一轮的提示词
  report: Fetched by another system | 由其他系统读取
  export: Exported | 导出
  export_revealed: Exported with the keys | 连同密钥导出
role:
  app: app | 报案应用
  advisor: advisor | 理赔顾问
  auditor: auditor | 审计员
  admin: admin | 管理员
