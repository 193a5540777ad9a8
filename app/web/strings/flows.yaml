reports:
  never_asked: "Never asked: these are set by the app, or worked out | 从不询问的字段：由应用写入或推算得出"
