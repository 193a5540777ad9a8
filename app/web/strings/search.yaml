sessions:
  box: Session id, claim reference, plate or mobile | 会话 ID、报案号、车牌或手机号
  matching: "Conversations that match: {count}. Deleted and erased ones are listed as they ended. | 共 {count} 次对话符合条件，已删除和已擦除的对话按结束时的状态列出。"
  without_imported: Imported ones are left out, as in the reports. | 与报表一致，不含导入的对话。
  recorded: A search by plate or mobile is recorded. A whole mobile also finds a report that holds only its last four digits. | 按车牌或手机号查询会留痕。输入完整手机号时，也会列出只留有相同尾号的报案。
common:
  reversed_dates: The first date is after the last. Change one of them. | 开始日期晚于结束日期，请修改其中一个。
reports:
  drop_out_rate: Drop-out rate | 流失率
  finished_differs: The funnel counts every stage that a conversation ever reached, and “Finished” counts where it stands now. So a report that was finished and then handed off, as for an injury told later, is in 0000 here and under “Handed off” above. | 漏斗统计对话曾经到达的每个阶段，“已完成”只看对话当前所处的阶段。因此，完成报案后又转人工的对话（如事后报告有人受伤）在这里计入 0000，在上方则计入“转人工”。
access:
  search: Found by a search | 在查询中被列出
  customer_export: Exported for the customer | 为客户导出个人信息
